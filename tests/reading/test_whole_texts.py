import pytest

from discourse_hf.models.errors import UserError
from discourse_hf.models.splitting import split_sentences
from discourse_hf.reading.whole_texts import refuse_single_sentences

from .helpers import BUS, MILL, articles, read, table

ROWS = [[name, sentence] for name, (_, body) in (("mill", MILL), ("bus", BUS)) for sentence in body]


def test_many_single_sentences_are_refused_with_both_options():
    with pytest.raises(UserError, match=r"--id-column.*--whole-texts"):
        refuse_single_sentences(["Dr. Lee mended the wheel."] * 19 + ["It rained. We left."], split_sentences)


@pytest.mark.parametrize(
    "openings",
    [["It rained."] * 19, ["It rained."] * 40 + ["It rained. We left."] * 10, ["It rained."] * 5 + [""] * 50],
    ids=["few", "mixed", "mostly empty"],
)
def test_other_archives_pass(openings):
    assert refuse_single_sentences(openings, split_sentences) is None


def test_the_named_id_joins_rows_of_single_sentences(tmp_path):
    content = table([["source", "text"], *ROWS])
    assert articles(read(tmp_path, "a.csv", content, id="source")) == [("", MILL[1]), ("", BUS[1])]
    assert len(read(tmp_path, "a.csv", id="source", whole_texts=True)) == len(ROWS)


def test_longer_texts_that_share_an_id_stay_apart(tmp_path):
    content = table([["source", "text"], *(["gazette", " ".join(body)] for _, body in (MILL, BUS))])
    assert articles(read(tmp_path, "a.csv", content, id="source")) == [("", MILL[1]), ("", BUS[1])]
