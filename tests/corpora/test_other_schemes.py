"""RST trees and DISRPT files from corpora other than the paper's."""

import pytest

from discourse_hf import load_corpus
from discourse_hf.corpora.schema import label_names, named_rows

from .made_up import write_folder


def tree(folder, relation, first, second, before="", **options):
    segments = f'<segment id="1">{first}</segment><segment id="2" parent="1" relname="{relation}">{second}</segment>'
    loose = f'<segment id="0">{before}</segment>' * bool(before)
    files = {"a.rs3": f"<rst><body>{loose}{segments}</body></rst>"}
    (row,) = named_rows(load_corpus("rst", write_folder(folder, files), **options)["train"])
    return row["headline"], row["sentences"], row["labels"]


def test_chinese_stops_end_sentences(tmp_path):
    assert tree(tmp_path, "cause", "磨坊 停 了 ！", "水 太 少 。")[1] == ["磨坊 停 了 ！", "水 太 少 。"]


def test_an_unattached_first_segment_is_the_headline(tmp_path):
    body = ["The mill shut.", "It was dry."]
    assert tree(tmp_path, "cause", *body, "Mill shuts") == ("Mill shuts", body, [["cause"]] * 2)
    assert tree(tmp_path, "cause", *body, "Read on.") == ("", ["Read on.", *body], [[], ["cause"], ["cause"]])


@pytest.mark.parametrize(
    ("relation", "classes", "label"),
    [
        ("Non-Volitional Result", "table6", "cause"),
        ("motivation", "table6", "explanation"),
        ("conjunction", "table6", "joint"),
        ("evaluation-n", "table6", "evaluation"),
        ("evaluation-n", "own", "evaluation_n"),
    ],
)
def test_relation_names(tmp_path, relation, classes, label):
    assert tree(tmp_path, relation, "It shut.", "It was dry.", classes=classes)[2] == [[label]] * 2


def test_a_pdtb_corpus_with_senses_of_its_own_and_no_types(tmp_path, caplog):
    rows = "".join(f"d\tone\ttwo\t{sense}\n" for sense in ("Temporal.Synchrony", "Interruption", "Repetition"))
    folder = write_folder(tmp_path, {"xxx.pdtb.talk_train.rels": "doc\tunit1_txt\tunit2_txt\tlabel\n" + rows})
    dataset = load_corpus("disrpt", folder, types="explicit")["train"]
    assert (len(label_names(dataset)), [row["labels"] for row in named_rows(dataset)]) == (4, [["temporal"]])
    assert "types=explicit selects nothing" in caplog.text
    assert "left out 1 relations with no sense among the labels (Repetition)" in caplog.text
