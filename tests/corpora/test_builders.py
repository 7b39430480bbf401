import json
import os
import shutil
from pathlib import Path

import pytest

from discourse_hf import load_corpus
from discourse_hf.corpora.base import builder
from discourse_hf.corpora.catalogue import open_corpus
from discourse_hf.corpora.schema import label_names, named_rows
from discourse_hf.reading.errors import CorpusError

from .made_up import ANNOTATION, ARTICLE, GUM, NEWS, RS4, SENTENCES, write_folder, write_zip


def first_labels(name, location, **options):
    return named_rows(load_corpus(name, location, **options)["train"])[0]["labels"]


def test_news_discourse(tmp_path):
    splits = load_corpus("news_discourse", write_zip(tmp_path / "all.zip", NEWS))
    assert list(splits["train"]["id"]) == ["train/business/Reuters_1", "train/crime/Reuters_1"]
    (row,) = named_rows(splits["validation"])
    assert row["headline"] == "Dam opens"
    assert row["labels"] == [["main_event"], ["evaluation"], ["error"]]
    assert row["paragraph"] == [0, 1, 1]
    assert [ARTICLE[start:end] for start, end in row["offsets"]] == row["sentences"]
    assert row["metadata"] == {"domain": "politics", "outlet": "xinhua"}
    assert first_labels("news_discourse_speech", tmp_path) == [["not_speech"], ["speech"], ["not_speech"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_folder_saved_on_windows_equals_the_archive(tmp_path, encoding):
    windows = {name: content.replace("\n", "\r\n").encode(encoding) for name, content in NEWS.items()}
    folder = load_corpus("news_discourse", write_folder(tmp_path / "folder", windows))
    assert (
        folder["train"].to_list()
        == load_corpus("news_discourse", write_zip(tmp_path / "a.zip", NEWS))["train"].to_list()
    )


def test_an_archive_beside_its_unpacked_copy_counts_once(tmp_path):
    write_zip(write_folder(tmp_path, NEWS) / "all.zip", NEWS)
    assert len(load_corpus("news_discourse", tmp_path)["train"]) == 2


def test_an_edit_that_keeps_size_and_time_is_noticed(tmp_path):
    path = write_folder(tmp_path, NEWS) / "validation/PXinhua_2.txt"
    assert load_corpus("news_discourse", tmp_path)["validation"][0]["headline"] == "Dam opens"
    before = path.stat()
    path.write_text(ARTICLE.replace("Dam opens", "Dam shuts"), encoding="utf-8")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_corpus("news_discourse", tmp_path)["validation"][0]["headline"] == "Dam shuts"


def test_an_edited_reader_gets_a_fresh_cache(tmp_path, monkeypatch):
    data = write_folder(tmp_path / "data", NEWS)
    for folder in ("corpora", "reading"):
        shutil.copytree(Path(builder.__file__).parents[2] / folder, tmp_path / folder)
    monkeypatch.setattr(builder, "__file__", str(tmp_path / "corpora/base/builder.py"))
    before = load_corpus("news_discourse", data)["train"].cache_files
    assert load_corpus("news_discourse", data)["train"].cache_files == before
    for edited in ("corpora/formats/brat.py", "reading/tables/delimited.py"):
        (tmp_path / edited).write_text("# changed")
        assert before != (before := load_corpus("news_discourse", data)["train"].cache_files)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"validation/PXinhua_2.ann": ANNOTATION.replace("Main 1", "Mian 1")}, r"PXinhua_2.ann, line 1: .*'Main'"),
        ({"validation/PXinhua_2.ann": "T1\tMain 1 3\tS9\n"}, "line 1: the article has no sentence S9"),
        ({"validation/PXinhua_2.ann": ANNOTATION + "T9\tNA 1 3\tS1\n"}, "line 6: S1 has a second role"),
        ({"validation/PXinhua_2.txt": ARTICLE + "stray text\n"}, "PXinhua_2.txt, line 11"),
        ({"validation/lonely.txt": ARTICLE}, "has no lonely.ann"),
        ({"../outside.txt": ""}, "points outside the archive"),
    ],
)
def test_damage_is_reported_with_its_place(tmp_path, change, message):
    with pytest.raises(CorpusError, match=message):
        load_corpus("news_discourse", write_zip(tmp_path / "a.zip", NEWS | change))


def test_missing_and_truncated_corpora(tmp_path):
    with pytest.raises(CorpusError, match="holds no NewsDiscourse documents"):
        load_corpus("news_discourse", tmp_path)
    with pytest.raises(CorpusError, match="does not exist"):
        load_corpus("news_discourse", tmp_path / "nowhere")
    path = write_zip(tmp_path / "a.zip", NEWS)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(CorpusError, match=r"a\.zip is not a whole zip"):
        load_corpus("news_discourse", path)


def test_wrong_names_get_the_nearest_valid_one():
    with pytest.raises(CorpusError, match="Did you mean 'gum_rst'"):
        load_corpus("gum-rst")
    with pytest.raises(CorpusError, match="Did you mean 'projection'"):
        load_corpus("gum_rst", projecton="head")
    with pytest.raises(CorpusError, match="Did you mean 'overlap'"):
        load_corpus("gum_rst", projection="overlaps")


def test_the_data_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("DISCOURSE_HF_DATA", str(tmp_path))
    write_folder(tmp_path / "news_discourse", NEWS)
    assert len(load_corpus("news_discourse")["train"]) == 2


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("contained", [["elaboration", "cause"], ["elaboration"], ["temporal"]]),
        ("overlap", [["elaboration", "cause", "temporal"], ["elaboration", "temporal"], ["temporal"]]),
        ("head", [["elaboration", "cause", "temporal"], ["elaboration"], ["temporal"]]),
    ],
)
def test_gum_rst(tmp_path, rule, expected):
    assert first_labels("gum_rst", write_zip(tmp_path / "gum.zip", GUM), projection=rule) == expected


def test_gum_class_sets_and_masked_documents(tmp_path):
    write_folder(tmp_path, GUM)
    for _ in range(2):  # the second load is cached, and must report the same
        corpus = open_corpus("gum_rst", tmp_path)
        assert corpus.skipped == {"documents whose text is masked with underscores": 1}
    assert list(corpus.splits) == ["train"]
    assert corpus.splits["train"][0]["sentences"] == SENTENCES
    assert len(label_names(corpus.splits["train"])) == 12
    assert len(label_names(load_corpus("gum_rst", tmp_path, classes="table7")["train"])) == 16


def test_gum_temporal(tmp_path):
    three = ["temporal", "asynchronous", "precedence"]
    assert first_labels("gum_temporal", write_folder(tmp_path, GUM)) == [[], [], three]
    assert first_labels("gum_temporal", tmp_path, projection="head") == [[], three, three]
    assert open_corpus("gum_temporal", tmp_path).skipped["rejected relations"] == 1


def test_gum_layers_must_share_their_text(tmp_path):
    write_folder(tmp_path, GUM | {"gum-main/rst/rstweb/GUM_bio_walk.rs4": RS4.replace("we left", "they left")})
    with pytest.raises(CorpusError, match=r"GUM_bio_walk\.rs4 reads .theyleft"):
        load_corpus("gum_rst", tmp_path)


def test_editorials_are_read_from_one_tree(tmp_path):
    text = "0\ttitle\tA view\n-1\tpar-sep\t\n1\tcommon-ground\tWater is wet\n2\tno-unit\t.\n3\tother\tWell\n"
    trees = ("split-by-portal-final/guardian", "split-for-evaluation-final/training")
    splits = load_corpus(
        "webis_editorials", write_folder(tmp_path, {f"annotated-txt/{tree}/1.txt": text for tree in trees})
    )
    (row,) = named_rows(splits["train"])
    assert (row["labels"], row["metadata"]["outlet"]) == ([["common_ground"], []], "guardian")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"sentences": ["a", "b"], "labels": ["x"]}, "an entry for each"),
        ({"sentences": ["a"], "labels": [["x", "y"]]}, "task_type: multilabel"),
        ({"sentences": ["a"], "labels": ["x"], "split": "tset"}, "Did you mean 'test'"),
        ({"sentences": ["a"], "labels": ["x"], "id": 1}, "the id '1' is also on"),
    ],
)
def test_a_table_reports_its_line(tmp_path, row, message):
    good = {"id": 1, "sentences": ["a", "b"], "labels": ["x", None]}
    path = tmp_path / "mine.jsonl"
    path.write_text(json.dumps(good))
    assert first_labels("table", path) == [["x"], None]
    path.write_text(f"{json.dumps(good)}\n{json.dumps(row)}")
    with pytest.raises(CorpusError, match=f"mine.jsonl, line 2.*{message}"):
        load_corpus("table", path)
