import json
from itertools import pairwise

import pytest

from discourse_hf import load_corpus
from discourse_hf.corpora.catalogue import describe, open_corpus
from discourse_hf.corpora.schema import label_names, named_rows
from discourse_hf.reading.errors import CorpusError

from .made_up import GUM, SENTENCES, pdtb_row, write_folder
from .made_up_pairs import PDTB2


def rows(name, location, split="train", **options):
    found = named_rows(load_corpus(name, location, **options)[split])
    return [(row["arg1"], row["arg2"], row["connective"], row["labels"]) for row in found]


@pytest.mark.parametrize("layout", PDTB2)
def test_pdtb2_in_each_layout(tmp_path, layout):
    corpus = open_corpus("pdtb2", write_folder(tmp_path, PDTB2[layout]))
    assert {split: len(found) for split, found in corpus.splits.items()} == {"train": 4, "validation": 2, "test": 2}
    assert list(corpus.skipped.values()) == [12, 2]
    assert "types=all" in next(iter(corpus.skipped))
    assert rows("pdtb2", tmp_path, "test") == [
        ("The café shut", "Trade was bad", "because", ["contingency", "expansion"]),
        ("We ate", "Comparison, they say, is odious", "then", ["temporal"]),
    ]
    assert rows("pdtb2", tmp_path, "test", types="explicit")[0] == ("It rained", "we went out", "but", ["comparison"])


def test_second_level_and_one_against_the_rest(tmp_path):
    write_folder(tmp_path, PDTB2["csv"])
    second = [row[3] for row in rows("pdtb2", tmp_path, "test", level=2)]
    assert second == [["contingency_pragmatic_cause"], ["temporal_asynchronous"]]
    assert (
        open_corpus("pdtb2", tmp_path, level=2).skipped["further senses that are not among the labels (Expansion)"] == 4
    )
    assert [row[3] for row in rows("pdtb2", tmp_path, "test", against_rest="expansion")] == [["expansion"], ["other"]]
    with pytest.raises(CorpusError, match="Did you mean 'expansion'"):
        load_corpus("pdtb2", tmp_path, against_rest="Expansion")


def test_a_licensed_corpus_says_what_to_get():
    with pytest.raises(CorpusError, match=r"LDC2008T05.*DISCOURSE_HF_DATA/pdtb2"):
        load_corpus("pdtb2")


def test_standoff_relations(tmp_path):
    def row(sense, arg1="1..6", arg2="8..23", adjudication=""):
        return pdtb_row(sense, arg1, arg2, adjudication).replace("Explicit||", "Explicit|11..18|").replace("\n", "\r\n")

    gold = (
        row("Comparison.Contrast") + row("Temporal") + row("Cmparison", arg1="1..4") + row("", adjudication="Rejected")
    )
    files = {
        "ann/01/talk": gold + row("Expansion", "24..26", "27..29"),
        "raw/01/talk": "\ufeffCafés\r\nWe however left __ __",
    }
    write_folder(tmp_path, files)
    assert rows("pdtb3", tmp_path, types="all") == [("Cafés", "We left", "however", ["comparison", "temporal"])]
    assert open_corpus("pdtb3", tmp_path, types="all").skipped == {
        "rejected relations": 1,
        "relations with no sense among the labels (Cmparison)": 1,
        "relations whose text is masked with underscores": 1,
    }


def test_conll16_takes_its_text_from_the_raw_file(tmp_path):
    def span(start, end, text):
        return {"CharacterSpanList": [[start, end]], "RawText": text}

    row = {"DocID": "d", "ID": 1, "Type": "Implicit", "Sense": ["Expansion.List"], "Connective": span(0, 0, "and")}
    row |= {"Arg1": span(0, 5, "Abcd"), "Arg2": span(6, 8, "Ef")}
    write_folder(tmp_path, {"en-dev/relations.json": json.dumps(row), "en-dev/raw/d": "Ab\ncd Ef"})
    assert rows("conll16", tmp_path, "validation") == [("Ab cd", "Ef", "and", ["expansion"])]
    with pytest.raises(CorpusError, match=r"line 1: .*raw text of d reads"):
        load_corpus("conll16", write_folder(tmp_path, {"en-dev/raw/d": "Ab\ncd"}))


def test_disrpt_with_its_own_labels(tmp_path):
    text = 'doc\tunit1_txt\tunit2_txt\tdir\torig_label\tlabel\nd\t"Es <*> regnet\tWir gehen\t1>2\tx\tCause-Effect\n'
    assert rows("disrpt", write_folder(tmp_path, {"deu.rst.x_train.rels": text})) == [
        ('"Es regnet', "Wir gehen", "", ["cause_effect"])
    ]
    with pytest.raises(CorpusError, match=r"holds both deu\.rst\.x and fra\.rst\.y"):
        load_corpus("disrpt", write_folder(tmp_path, {"fra.rst.y_dev.RELS": text}))


def test_a_pair_table_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_bytes(
        'My pairs\r\nArg1;Arg2;Label\r\né;b;Strong Link\r\n;;\r\nc;d;"STRONG_LINK ;weak"\r\n'.encode("cp1252")
    )
    assert rows("pair_table", path) == [("é", "b", "", ["strong_link"]), ("c", "d", "", ["strong_link", "weak"])]
    assert label_names(load_corpus("pair_table", path)["train"]) == ["strong_link", "weak"]
    with pytest.raises(CorpusError, match=r"mine\.csv, line 3: there is no 'sense'"):
        load_corpus("pair_table", path, label_column="sense")


def test_gdtb_is_spaced_as_it_was_written(tmp_path):
    files = GUM | {"gum-main/splits.md": "## train\n\n  * GUM_bio_walk\n"}
    (row,) = load_corpus("gdtb", write_folder(tmp_path, files), types="explicit")["train"]
    assert (row["arg1"], row["arg2"]) == ("It rained, so we left. We didn't run.", "Then we ate.")


@pytest.mark.slow
def test_real_gdtb_agrees_with_its_disrpt_conversion(real_data):
    splits = describe(open_corpus("gdtb", real_data / "gum"))["splits"]
    assert [list(split["support"].values()) for split in splits.values()] == [
        [138, 898, 1690, 620],
        [33, 172, 271, 80],
        [22, 155, 308, 86],
    ]
    converted = describe(open_corpus("disrpt", real_data / "samples/disrpt/eng.pdtb.gum_test.rels"))
    assert converted["support"] == splits["test"]["support"]


def test_real_discogem_and_conll16(real_data):
    counts = describe(open_corpus("discogem", real_data / "discogem"))
    assert (counts["pairs"], sum(counts["skipped"].values())) == (6499, 6)
    counts = describe(open_corpus("conll16", real_data / "samples/conll16", types="all"))
    assert counts["pairs"] + sum(counts["skipped"].values()) == 29


def test_an_explicit_connective_can_be_kept(tmp_path):
    write_folder(tmp_path, PDTB2["csv"])
    kept = rows("pdtb2", tmp_path, "test", types="implicit,explicit", keep_connective=True)
    assert [row[1] for row in kept[:2]] == ["Trade was bad", "but we went out"]


FIRST, SECOND, THIRD = "0..24", "25..41", "42..55"


def neighbours(folder, *relations, paragraph_at=None):
    gold = "".join(pdtb_row(sense, *spans).replace("Explicit", kind) for kind, sense, *spans in relations)
    files = GUM | {"gum-main/rst/gdtb/pdtb/gold/00/GUM_bio_walk": gold}
    if paragraph_at:
        name = "gum-main/dep/GUM_bio_walk.conllu"
        files[name] = files[name].replace(f"# text = {paragraph_at}", f"# newpar\n# text = {paragraph_at}")
    return open_corpus("gum_neighbours", write_folder(folder, files))


@pytest.mark.parametrize(
    ("relations", "expected"),
    [
        ([], [["none"], ["none"]]),
        ([("Explicit", "Temporal.Synchronous", "0..41", THIRD)], [["none"], ["temporal"]]),
        (
            [("Implicit", "Comparison", FIRST, "25..55"), ("AltLex", "Expansion", "12..24", SECOND)],
            [["comparison", "expansion"], ["none"]],
        ),
        ([("EntRel", "", FIRST, SECOND), ("Hypophora", "", SECOND, THIRD)], [["entity"], ["question_answer"]]),
        (
            [("EntRel", "", FIRST, SECOND), ("Implicit", "Contingency.Cause", FIRST, SECOND)],
            [["contingency"], ["none"]],
        ),
        # Inside one sentence, across a third, and backwards.
        (
            [("Explicit", "Temporal", *spans) for spans in (("0..11", "12..24"), (FIRST, THIRD), (THIRD, SECOND))],
            [["none"], ["none"]],
        ),
    ],
)
def test_what_joins_two_neighbouring_sentences(tmp_path, relations, expected):
    found = named_rows(neighbours(tmp_path, *relations).splits["train"])
    assert [(row["arg1"], row["arg2"]) for row in found] == list(pairwise(SENTENCES))
    assert [row["labels"] for row in found] == expected


def test_neighbours_in_two_paragraphs_count_only_if_a_relation_joins_them(tmp_path):
    apart = neighbours(tmp_path / "apart", paragraph_at="Then")
    assert (len(apart.splits["train"]), apart.skipped["neighbours in two paragraphs that no relation joins"]) == (1, 1)
    assert len(neighbours(tmp_path / "joined", ("EntRel", "", SECOND, THIRD), paragraph_at="Then").splits["train"]) == 2


@pytest.mark.slow
def test_real_gum_neighbours(real_data):
    assert [len(split) for split in load_corpus("gum_neighbours", real_data / "gum").values()] == [6473, 1061, 970]
