"""A builder takes its own files from a publisher's whole repository, and opens no other."""

import json

import pytest

from discourse_hf import load_corpus
from discourse_hf.corpora.catalogue import open_corpus
from discourse_hf.corpora.published.lex_rosetta import draw_splits
from discourse_hf.corpora.schema import named_rows
from discourse_hf.reading.errors import CorpusError
from discourse_hf.reading.sources import SourceFile

from .made_up import pdtb_row, write_folder, write_zip

ABSTRACT = json.dumps({"abstract_id": 1, "sentences": ["We ask."], "labels": ["objective"]})
REVIEW = json.dumps({"review_sentences": [{"text": "Fix it.", "suffix": "", "review_action": "arg_request"}]})
JUDGMENTS = "Type,Document,Ordering,Text\n" + "".join(
    f"L2 Outcome,X-{number}.txt,10,Rejeté.\nL1 Background,X-{number}.txt,9,Il a vendu.\n" for number in range(10)
)
FRENCH = "data/France-FR-1/annotator-1-ICAIL2021.csv"
# Each corpus's own files, and the others beside them.
REPOSITORIES = {
    "polnear": (
        {"data/dev/text/a_1.txt": "Title\n\nShe said no.", "data/dev/attributions/a_1_x.ann": ""},
        [
            "data/parc3-replication/attributions/wsj_1_x.ann",
            "data/annotator-training/text/b_1.txt",
            "data/annotator-training/attributions/b_1_x.ann",
            "data/dev/corenlp/a_1.xml",
        ],
    ),
    "csabstruct": ({"data/CSAbstruct/train.jsonl": ABSTRACT}, ["data/other/train.jsonl"]),
    "biorc800": ({"data_llm/biorc800/train.jsonl": ABSTRACT}, ["data_llm/other/train.jsonl"]),
    "nicta_piboso": (
        {"data/nicta_piboso/train_clean.txt": "###1\nOTHER\tWe ask .\n"},
        ["data/PubMed_20k_RCT/train_clean.txt"],
    ),
    "disapere": ({"DISAPERE/final_dataset/dev/a.json": REVIEW}, ["DISAPERE/extra_annotations/dev/a.anno1.json"]),
    "legal_roles": ({"data/text/1.txt": "He sued\tFacts\n"}, ["infer/text/2.txt", "data/pretrained/1.txt"]),
    "wikinews": ({"data/wikinews_2019.csv": "url,title,text\nu,Dam,It opened.\n"}, ["data/counts.csv"]),
    "lex_rosetta": (
        {FRENCH: JUDGMENTS},
        [FRENCH.replace("-1-ICAIL", "-2-ICAIL"), FRENCH.replace("France-FR", "Italy-IT")],
    ),
}


@pytest.mark.parametrize("name", REPOSITORIES)
def test_only_the_corpus_is_opened(name, tmp_path, monkeypatch):
    own, others = REPOSITORIES[name]
    files = {f"repository-1a2b/{path}": text for path, text in (own | dict.fromkeys(others, "{ not this")).items()}
    (folder := tmp_path / name).mkdir()  # as under DISCOURSE_HF_DATA, where the folder has the corpus's name
    write_zip(folder / "download.zip", files)
    opened, real_open = set(), SourceFile.open
    monkeypatch.setattr(SourceFile, "open", lambda file, **how: opened.add(file.member) or real_open(file, **how))
    corpus = open_corpus(name, folder, **({"language": "fr"} if name == "lex_rosetta" else {}))
    assert opened == {f"repository-1a2b/{path}" for path in own}
    assert sum(map(len, corpus.splits.values())) == (10 if name == "lex_rosetta" else 1)


def test_lex_rosetta_is_split_by_document(tmp_path):
    splits = load_corpus("lex_rosetta", write_folder(tmp_path, {FRENCH: JUDGMENTS}), language="French")
    assert [len(rows) for rows in splits.values()] == [6, 2, 2]
    row = named_rows(splits["test"])[0]
    assert (row["sentences"], row["labels"]) == (["Il a vendu.", "Rejeté."], [["background"], ["outcome"]])
    with pytest.raises(CorpusError, match="lacks Czech_Republic-CZ-1"):
        load_corpus("lex_rosetta", tmp_path)
    with pytest.raises(CorpusError, match="language of lex_rosetta"):
        load_corpus("lex_rosetta", tmp_path, language="it")


def test_the_splits_depend_on_the_seed_and_not_on_the_order():
    ids = [f"case-{number}" for number in range(50)]
    assert draw_splits(ids, 0) == draw_splits(reversed(ids), 0) != draw_splits(ids, 1)


@pytest.mark.parametrize(("language", "documents"), [("cs", [60, 20, 20]), ("fr", [60, 20, 20]), ("de", [62, 21, 21])])
def test_the_real_lex_rosetta(real_data, language, documents):
    splits = load_corpus("lex_rosetta", real_data / "lex_rosetta", language=language)
    assert [len(rows) for rows in splits.values()] == documents


def test_standoff_folders_in_any_case_and_a_span_that_is_one_too_long(tmp_path, caplog):
    files = {"Ann/talks/1.txt": pdtb_row("Temporal", "0..10", "11..20"), "Raw/talks/1.txt": "It rained. We left."}
    (row,) = load_corpus("pdtb3", write_folder(tmp_path, files), split="train", types="all")
    assert (row["arg1"], row["arg2"]) == ("It rained.", "We left.")
    assert "line 1: a span runs past the end of the text" in caplog.text
