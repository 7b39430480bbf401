import json

import pytest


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
