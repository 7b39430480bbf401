"""PDTB relations as two spans in the order of the text."""

import pytest

from discourse_hf import load_corpus
from discourse_hf.corpora.labelling.senses import reversed_sense
from discourse_hf.models.sense_hierarchy import SENSES
from discourse_hf.reading.errors import CorpusError

from .made_up import write_folder


def read(folder, text, sense, connective, arg1, arg2, **options):
    """Return the pair of a corpus with one explicit relation, whose parts are given as pieces of the text."""
    columns = ["Explicit", *[""] * 33]
    columns[8] = sense
    for index, pieces in ((1, connective), (14, arg1), (20, arg2)):
        columns[index] = ";".join(f"{text.index(piece)}..{text.index(piece) + len(piece)}" for piece in pieces)
    write_folder(folder, {"gold/00/a": "|".join(columns) + "\n", "raw/00/a": text})
    (row,) = load_corpus("pdtb3", folder, types="explicit", text_order=True, **options)["train"]
    return row["arg1"], row["arg2"], row["connective"], *row["senses"]


def test_a_connective_that_opens_the_sentence_stands_in_the_first_span(tmp_path):
    text, sense = "Although it was cheap, nobody came.", "Comparison.Concession.Arg1-as-denier"
    found = read(tmp_path, text, sense, ["Although"], ["nobody came."], ["it was cheap,"])
    assert found == ("Although it was cheap,", "nobody came.", "Although", "Comparison.Concession.Arg2-as-denier")


def test_a_connective_inside_the_second_span_stays_there(tmp_path):
    text, sense = "It rained. We therefore stayed.", "Contingency.Cause.Result"
    found = read(tmp_path, text, sense, ["therefore"], ["It rained."], ["We", "stayed."])
    assert found == ("It rained.", "We therefore stayed.", "therefore", sense)


def test_each_span_gets_its_part_of_a_paired_connective(tmp_path):
    parts = (
        "If it rains, then we stay.",
        "Contingency.Condition.Arg2-as-cond",
        ["If", "then"],
        ["we stay."],
        ["it rains,"],
    )
    assert read(tmp_path, *parts) == ("If it rains,", "then we stay.", "If then", "Contingency.Condition.Arg1-as-cond")
    with pytest.raises(CorpusError, match="Leave out keep_connective"):
        read(tmp_path, *parts, keep_connective=True)


def test_reversing_a_sense_twice_restores_it():
    for sense in set(SENSES) - {"contingency.cause.negresult"}:
        opposite = reversed_sense(sense).lower()
        assert opposite in SENSES
        assert (opposite != sense) == (sense.count(".") == 2)
        assert reversed_sense(opposite).lower() == sense
    assert reversed_sense("Contingency.Cause+Belief.Reason+Belief") == "Contingency.Cause+Belief.Result+Belief"
    assert reversed_sense("Contingency.Cause.NegResult") == "Contingency.Cause"
