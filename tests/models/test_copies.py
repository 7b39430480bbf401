import random
import string

import pytest

from discourse_hf.models.copies import copies_among, fingerprints_of, join_copies

_WORDS = ["".join(random.Random(n).choices(string.ascii_lowercase, k=2 + n % 7)) for n in range(3000)]


def sentences(count, seed):
    """Of about 60 letters each."""
    generator = random.Random(seed)
    return [" ".join(generator.choices(_WORDS, k=12)).capitalize() + "." for _ in range(count)]


def document(*parts):
    return {"sentences": [sentence for part in parts for sentence in part]}


@pytest.mark.parametrize("seed", range(20))
def test_copies_are_found_however_they_are_split_cut_or_written(seed):
    generator = random.Random(seed)
    original = sentences(generator.randint(4, 60), seed)
    words = " ".join(original).split()
    part = round(0.45 * len(words))
    start = generator.randint(0, len(words) - part)
    copies = [
        document(original),
        document([" ".join(words[at : at + 5]) for at in range(0, len(words), 5)]),
        document([f"“{sentence.upper()}”" for sentence in original]),
        document([" ".join(words[start : start + part])]),
        document(original, sentences(1, "more")),
    ]
    others = [document(sentences(10, f"other {number}")) for number in range(5)]
    assert copies_among([*copies, *others], [document(original)]) == [True] * 5 + [False] * 5
    for copy in copies:
        assert copies_among([document(original)], [copy, *others]) == [True]


def test_an_edited_reprint_is_a_copy():
    original = sentences(30, 0)
    edited = [sentences(1, f"new {at}")[0] if at % 10 == 5 else sentence for at, sentence in enumerate(original)]
    assert copies_among([document(edited)], [document(original)]) == [True]


@pytest.mark.parametrize(("notice", "body", "trained"), [(4, 1, 1), (4, 20, 1), (7, 2, 1), (15, 10, 1), (40, 1, 8)])
def test_a_shared_notice_is_no_copy(notice, body, trained):
    opening = sentences(notice, "notice")
    rows = [document(opening, sentences(body, number)) for number in range(trained + 20)]
    assert not any(copies_among(rows[trained:], rows[:trained]))
    assert all(copies_among(rows[:trained], rows[:trained]))


def test_a_stock_sentence_joins_no_documents():
    stock = ["A spokesman for the company did not return calls that sought a comment on Monday."]
    rows = [document(stock), *(document(sentences(2, number), stock) for number in range(12))]
    names = [str(number) for number in range(len(rows))]
    assert join_copies(rows, names) == names


def test_short_texts_are_copies_only_with_the_same_letters():
    texts = ["Patient 4711 tested positive", "Patient 4712 tested positive", ":)", ":("]
    rows = [document([text]) for text in texts]
    assert copies_among(rows, [document(["patient 4711", "tested positive."]), rows[2]]) == [True, False, True, False]


def test_text_without_spaces_is_compared_too():
    generator = random.Random(0)
    text, other = ("".join(chr(generator.randint(0x4E00, 0x5000)) for _ in range(300)) for _ in range(2))
    assert copies_among([document([text[:135]]), document([other])], [document([text])]) == [True, False]


def test_pairs_that_share_an_argument_are_not_copies():
    first, second, third = sentences(3, 0)
    rows = [(first.lower(), second), (second, third), (first, f"{second} {third}"), (second, first)]
    found = copies_among([{"arg1": a, "arg2": b} for a, b in rows], [{"arg1": first, "arg2": second}])
    assert found == [True, False, False, False]


def test_groups_are_joined_through_their_copies():
    one, two, three = (sentences(10, number) for number in range(3))
    rows = [document(one), document(two), document(one[:5]), document(three), document(two), document(three)]
    assert join_copies(rows, ["a", "b", "c", "d", "c", "e"]) == ["a", "a", "a", "d", "a", "d"]


def test_fingerprints_equal_a_plain_calculation():
    letters = "".join(sentences(3, 0)) + "žluťoučký"
    hashes = []
    for start in range(len(letters) - 15):
        value = 0
        for letter in letters[start : start + 16]:
            value = (value + ord(letter)) * 0x9E3779B97F4A7C15 % 2**64
        hashes.append(value)
    expected = {(min(hashes[at : at + 8]) >> 24) % 2**32 for at in range(len(hashes) - 7)}
    assert fingerprints_of(letters).tolist() == sorted(expected)
