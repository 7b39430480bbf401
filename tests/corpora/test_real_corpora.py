import json

import pytest

from discourse_hf import load_corpus
from discourse_hf.corpora.formats.rst_trees import parse_dis, parse_rs3
from discourse_hf.corpora.lengths import NEWS_LENGTHS, document_lengths
from discourse_hf.reading.sources import list_files

from .made_up import write_folder

pytestmark = pytest.mark.slow


def counts(cli, name, folder):
    status, output, _ = cli("corpus", name, "--data-dir", folder, "--json")
    assert status == 0
    return json.loads(output)


def test_news_discourse_has_the_papers_counts(cli, real_data):
    found = counts(cli, "news_discourse", real_data / "news_discourse")
    assert (found["documents"], found["sentences"], round(found["class_imbalance"], 2)) == (802, 18151, 3.01)
    assert list(found["splits"]["test"]["support"].values()) == [460, 77, 284, 1149, 406, 174, 1224, 540, 396]
    speech = counts(cli, "news_discourse_speech", real_data / "news_discourse")["splits"]
    assert [split["support"]["speech"] for split in speech.values()] == [3256, 971, 1306]


def test_editorials_come_near_the_papers_sentence_count(cli, real_data):
    found = counts(cli, "webis_editorials", real_data / "webis_editorials")
    assert [split["documents"] for split in found["splits"].values()] == [180, 60, 60]
    assert found["sentences"] == pytest.approx(11715, rel=0.01)


@pytest.mark.parametrize("name", ["gum_rst", "gum_temporal"])
def test_gum(cli, real_data, name):
    found = counts(cli, name, real_data / "gum")
    assert [split["sentences"] for split in found["splits"].values()] == [10224, 1575, 1464]
    assert all(found["support"].values())


def test_both_rst_readers_agree_on_every_gum_tree(real_data):
    files = {file.path.name: file for file in list_files(real_data / "gum")}
    names = [name.removesuffix(".dis") for name in files if name.endswith(".dis")]
    assert len(names) >= 255
    for name in names:
        brackets, xml = (
            parse_dis(files[f"{name}.dis"].read_text(), name),
            parse_rs3(files[f"{name}.rs4"].read_text(), name),
        )
        # In nine documents the two files spell a word differently.
        assert (len(brackets.units), sorted(brackets.spans)) == (len(xml.units), sorted(xml.spans))


def test_the_stored_lengths_are_news_discourses(real_data):
    train = load_corpus("news_discourse", real_data / "news_discourse")["train"]
    assert sorted(document_lengths(train)) == list(NEWS_LENGTHS)


def test_casie_and_wikinews(cli, real_data):
    found = counts(cli, "casie", real_data / "casie")
    assert (found["documents"], found["skipped"]["nuggets whose text is not near their offsets"]) == (1000, 3)
    found = counts(cli, "wikinews", real_data / "wikinews")
    assert found["documents"] + sum(found["skipped"].values()) == 295


def test_the_kbp_sample_is_the_same_in_its_three_formats(real_data, tmp_path):
    demo, found = real_data / "samples/kbp/data/conversion_demo", []
    for number, patterns in enumerate([["ere/*"], ["ann/*"], ["gold.tbf", "tkn/*", "ann/*.txt"]]):
        files = {path.name: path.read_bytes() for pattern in patterns for path in demo.glob(pattern)}
        found.append(load_corpus("kbp", write_folder(tmp_path / str(number), files))["train"].to_list())
    assert found[0] == found[1] == found[2]
    assert sum(map(bool, found[0][0]["labels"])) == 8


@pytest.mark.parametrize(
    ("name", "folder", "expected"),
    [
        ("kbp", "kbp/util", {"documents": 3}),
        ("kbp", "kbp/data/scoring_demo/token_based", {"documents": 2}),
        ("pdtb_temporal", "conll16", {"sentences": 33}),
    ],
)
def test_samples_of_licensed_corpora(cli, real_data, name, folder, expected):
    assert expected.items() <= counts(cli, name, real_data / "samples" / folder).items()
