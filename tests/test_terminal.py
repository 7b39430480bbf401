from discourse_hf._runtime.terminal import printable


def test_only_what_could_steer_a_terminal_is_replaced():
    assert printable("a\x1b[2J\x9b\r\u202e é😀\n\tb") == "a\ufffd[2J\ufffd\ufffd\ufffd é😀\n\tb"
    assert printable(" a\r\n\tb\x07", one_line=True) == "a b\ufffd"
