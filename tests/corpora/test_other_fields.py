"""Abstracts, reviews, judgments and attributed news, and their layouts in anyone's files."""

import json

import pytest

from discourse_hf import load_corpus
from discourse_hf.corpora.schema import named_rows
from discourse_hf.reading.errors import CorpusError

from .made_up import write_folder

FIRST = [('"It rains," we said, twice.', "fact"), ("Roads flood; cars stop.", "result")]
SECOND = [("We ask why.", "aim")]
BY_NUMBER = {"header": False, "text_column": "2", "label_column": "1"}


def lines(rows, between="\t"):
    return "".join(f"{label}{between}{text}\n" for text, label in rows)


def read(name, folder, files, **options):
    splits = load_corpus(name, write_folder(folder, files), **options)
    return {split: named_rows(rows) for split, rows in splits.items()}


def contents(rows):
    return [[(text, *labels) for text, labels in zip(row["sentences"], row["labels"], strict=True)] for row in rows]


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"a.txt": f"###1\n{lines(FIRST)}\n###2\n{lines(SECOND)}"}, BY_NUMBER),
        ({"a.txt": f"###\n{lines(FIRST)}###\n{lines(SECOND)}"}, BY_NUMBER),
        ({"a.txt": f"\n{lines(FIRST)}\n \n{lines(SECOND)}\n"}, {**BY_NUMBER, "documents": "blank_line"}),
        ({"a.tsv": f"label\ttext\n{lines(FIRST)}\t\n{lines(SECOND)}"}, {"documents": "blank_line"}),
        ({"a.txt": lines(FIRST), "b.TXT": lines(SECOND)}, {**BY_NUMBER, "documents": "file"}),
        (
            {"a.txt": lines(FIRST, "@"), "b.txt": lines(SECOND, "@")},
            {**BY_NUMBER, "documents": "file", "delimiter": "@"},
        ),
    ],
)
def test_a_table_of_lines(tmp_path, files, options, saved):
    files = {name: saved(text) for name, text in files.items()}
    assert contents(read("table", tmp_path, files, **options)["train"]) == [FIRST, SECOND]


def test_a_description_beside_a_table_is_counted_and_not_read(tmp_path, caplog):
    files = {"a.tsv": f"label\ttext\n{lines(SECOND)}", "README.txt": "Our labels."}
    assert contents(read("table", tmp_path, files)["train"]) == [SECOND]
    assert "left out 1 text files" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "header=false"),
        ({"documents": "files"}, "Did you mean 'file'"),
        ({"documents": "file", "id_column": "id"}, "Keep one"),
        ({"delimiter": "||"}, "one character"),
    ],
)
def test_a_layout_that_is_not_stated_is_asked_for(tmp_path, options, message):
    with pytest.raises(CorpusError, match=message):
        read("table", tmp_path, {"a.txt": f"###1\n{lines(FIRST)}"}, **options)


def test_nicta_takes_its_splits_and_ids_from_its_files(tmp_path):
    files = {f"{name}_clean.txt": f"###{name}\nstudy design\tA trial .\n\n" for name in ("train", "dev", "test")}
    found = read("nicta_piboso", tmp_path, files)
    assert {split: row["id"] for split, (row,) in found.items()} == {
        "train": "train",
        "validation": "dev",
        "test": "test",
    }
    assert contents(found["test"]) == [[("A trial .", "study_design")]]


def test_csabstruct_is_not_scored_on_what_it_trains_on(tmp_path):
    def abstracts(*texts):
        return "\n".join(json.dumps({"abstract_id": 0, "sentences": [text], "labels": ["method"]}) for text in texts)

    files = {"train.jsonl": abstracts("One.", "Two."), "test.jsonl": abstracts("Two.", "Three.")}
    assert contents(read("csabstruct", tmp_path, files)["test"]) == [[("Three.", "method")]]
    assert len(read("csabstruct", tmp_path, files, keep_copies=True)["test"]) == 2


def test_each_judgment_is_tested_in_one_fold(tmp_path):
    files = {f"data/text/{number}.txt": f"Case {number}\tFacts\n" for number in range(10)}
    assert list(read("legal_roles", tmp_path, files)) == ["train"]
    folds = [read("legal_roles", tmp_path, files, fold=fold) for fold in range(5)]
    assert sorted(row["id"] for fold in folds for row in fold["test"]) == list("0123456789")
    assert [len(rows) for rows in folds[4].values()] == [6, 2, 2]


def test_disapere_gives_the_chosen_layer(tmp_path):
    review = {"text": "Fix it.", "suffix": "", "review_action": "arg_request", "fine_review_action": "arg-request_typo"}
    reply = {"text": "Done.", "suffix": "", "rebuttal_action": "rebuttal_by-cr"}
    files = {"train/a.json": json.dumps({"review_sentences": [review], "rebuttal_sentences": [reply]})}
    for layer, expected in [
        ("review_action", ("Fix it.", "request")),
        ("fine_review_action", ("Fix it.", "request_typo")),
        ("rebuttal_action", ("Done.", "by_cr")),
    ]:
        assert contents(read("disapere", tmp_path, files, layer=layer)["train"]) == [[expected]]
    with pytest.raises(CorpusError, match=r"a\.json is not a DISAPERE review"):
        read("disapere", tmp_path, files, layer="aspect")


def test_polnear_follows_most_annotators(tmp_path):
    text = "Vote near.\n\nShe said it is won. Polls close at six. He fears rain."

    def marking(*parts):
        return "".join(f"T1\tContent {text.index(p)} {text.index(p) + len(p)}\t{p}\n" for p in parts)

    files = {
        "train/text/post_a.txt": text,
        "train/attributions/post_a_1.ann": marking("it is won", "rain") + "T9\tCue 32 37\tPolls\n",
        "train/attributions/post_a_2.ann": marking("is won"),
    }
    (row,) = read("polnear", tmp_path, files)["train"]
    assert (row["headline"], row["metadata"]["outlet"]) == ("Vote near.", "post")
    assert row["labels"] == [["attributed"], ["not_attributed"], None]
    with pytest.raises(CorpusError, match=r"post_a_1\.ann, line 1: the offsets"):
        read("polnear", tmp_path, {**files, "train/text/post_a.txt": f"A {text}"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "documents", "sentences"),
    [
        ("csabstruct", [1668, 295, 200], 14550),
        ("biorc800", [480, 159, 160], 7904),
        ("nicta_piboso", [720, 80, 200], 9771),
        ("disapere", [251, 88, 167], 9946),
        ("legal_roles", [50], 9380),
        ("polnear", [840, 84, 84], pytest.approx(36000, rel=0.01)),
    ],
)
def test_the_real_corpora(real_data, name, documents, sentences):
    splits = load_corpus(name, real_data / name).values()
    assert [len(rows) for rows in splits] == documents
    assert sum(len(row) for rows in splits for row in rows["sentences"]) == sentences
