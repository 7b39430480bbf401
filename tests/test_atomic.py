import pytest

from discourse_hf.atomic import atomic_write


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    def write(text, *, fail):
        with atomic_write(tmp_path / "a") as partial:
            partial.write_text(text)
            if fail:
                raise OSError("the disk is full")

    write("first", fail=False)
    with pytest.raises(OSError, match="full"):
        write("second", fail=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "first")]
