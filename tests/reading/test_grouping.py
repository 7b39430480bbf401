import pytest
from hypothesis import given
from hypothesis import strategies as st

from .helpers import BUS, MILL, articles, read, table

BODIES = {"m": MILL[1], "b": BUS[1]}
ROWS = [(key, number, sentence) for key, body in BODIES.items() for number, sentence in enumerate(body, 1)]
LAYOUTS = {
    "article": [["article", "sentence"], *([key, text] for key, _, text in ROWS)],
    "own ids": [["id", "doc_id", "sentence"], *([n, key, text] for n, (key, _, text) in enumerate(ROWS))],
    "id once": [["id", "sentence"], *([key * (number == 1), text] for key, number, text in ROWS)],
    "whole text": [["id", "text", "sentence"], *([key, " ".join(BODIES[key]), text] for key, _, text in ROWS)],
    "numbered": [
        ["id", "sentence_index", "text"],
        *([key, n - 1, text] for key, n, text in sorted(ROWS, key=lambda row: -row[1])),
    ],
}
HEADER = ["id", "sentence", "text", "start", "end", "label", "headline"]
OWN = [[key, n, text, 100 * n, 100 * n + len(text), "event", key.upper()] for key, n, text in ROWS]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_become_their_articles(tmp_path, layout, caplog):
    entries = read(tmp_path, "a.csv", table(LAYOUTS[layout]))
    assert ([(entry.id, entry.ready.sentences) for entry in entries], caplog.text) == (list(BODIES.items()), "")


@given(st.permutations(OWN))
def test_own_output_in_any_order(tmp_path_factory, rows):
    entries = {entry.id: entry for entry in read(tmp_path_factory.getbasetemp(), "own.csv", table([HEADER, *rows]))}
    assert {key: entry.ready.sentences for key, entry in entries.items()} == BODIES
    assert (entries["b"].headline, [start for start, _ in entries["b"].ready.spans]) == ("B", [100, 200])


def test_own_output_with_guards_an_empty_article_and_a_shared_id(tmp_path, caplog):
    rows = [["m", "", "", "", "", "", ""], ["m", 1, "'- a coat", 0, 8, "event", "'=1"], *OWN[:3]]
    found = articles(read(tmp_path, "a.csv", table([HEADER, *rows])))
    assert found == [("", []), ("=1", ["- a coat"]), ("M", MILL[1])]
    assert [message[:33] for message in caplog.messages] == ["1 of 3 articles had an empty text"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([HEADER, OWN[2], OWN[0], OWN[4]], "2 of its articles: m lacks sentence 2; b lacks sentence 1"),
        ([HEADER, OWN[0], OWN[1], OWN[1]], "m has sentence 2 twice"),
        (LAYOUTS["whole text"][:3], "m lacks part of its 'text'"),
    ],
)
def test_a_sample_of_rows_is_remarked_on(tmp_path, rows, message, caplog):
    read(tmp_path, "a.csv", table(rows))
    assert message in caplog.text


@pytest.mark.parametrize("sentences", [(12, 3), ("life", "two years")])
def test_a_sentence_of_a_court_is_not_one_of_the_text(tmp_path, sentences):
    rows = [[key, " ".join(body), term, "x"] for (key, body), term in zip(BODIES.items(), sentences, strict=True)]
    found = articles(read(tmp_path, "a.csv", table([["id", "text", "sentence", "label"], *rows])))
    assert found == [("", MILL[1]), ("", BUS[1])]


def test_labelled_rows_of_many_articles_sorted_by_their_numbers(tmp_path):
    rows = [[key, number, text, "x"] for number, text in enumerate(BUS[1]) for key in range(300)]
    assert (
        articles(read(tmp_path, "a.csv", table([["id", "sent_idx", "text", "label"], *rows]))) == [("", BUS[1])] * 300
    )


def test_a_repeated_text_beside_other_sentences_is_ambiguous(tmp_path):
    with pytest.raises(ValueError, match="--text-column"):
        read(tmp_path, "a.csv", "id,text,sentence\n1,A summary.,One.\n1,A summary.,Two.\n")


def test_own_output_without_its_numbers(tmp_path, caplog):
    rows = [[row[0], *row[2:]] for row in (HEADER, *reversed(OWN))]
    assert articles(read(tmp_path, "a.csv", table(rows))) == [("B", BUS[1]), ("M", MILL[1])]
    assert "b lacks text between two rows" in caplog.text


def test_numbers_as_a_spreadsheet_may_write_them(tmp_path):
    rows = [[row[0], f"{row[1]:.2E}", *row[2:]] for row in OWN[:3]]
    assert articles(read(tmp_path, "a.csv", table([HEADER, *rows]))) == [("M", MILL[1])]
    with pytest.raises(ValueError, match="line 5: the sentence's position is 'next'"):
        read(tmp_path, "a.csv", table([HEADER, *rows, ["m", "next", "More."]]))


def test_the_numbers_of_sentences_are_not_their_text(tmp_path):
    with pytest.raises(ValueError, match="'sentence' holds numbers"):
        read(tmp_path, "a.csv", "id,sentence,words\nm,1,One.\n")
