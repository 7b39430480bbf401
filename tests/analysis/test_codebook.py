import openpyxl
import pandas as pd
import pytest

from discourse_hf import load_corpus, sample, shares, to_frame
from discourse_hf.results.codebook import read_codebook

from .archives import LABELS, make_archive

ARCHIVE = make_archive(40)
CODEBOOK = """
labels:
  Main event: {meaning: what happened, examples: [The dam opened., It rained.]}
  current_context: the circumstances
  evaluation:
rules:
  - If two fit, take the first.
"""


@pytest.fixture
def book(tmp_path):
    (path := tmp_path / "codebook.yaml").write_text(CODEBOOK)
    return path


def test_a_sample_of_untagged_articles_trains_and_later_corrects(cli, book, tmp_path):
    articles = pd.DataFrame(ARCHIVE.articles)
    articles["words"] = ["\n".join(one["text"] for one in sentences) for sentences in articles.pop("sentences")]
    (tmp_path / "archive").mkdir()
    articles.to_csv(tmp_path / "archive/all.csv", index=False)
    options = ["--labels", book, "--sentences", 100, "--by", "outlet", "--text-column", "words", "--splitter", "lines"]
    path = tmp_path / "check.xlsx"
    assert cli("sample", tmp_path / "archive", *options, "-o", path)[0] == 0
    said = [cell for row in openpyxl.load_workbook(path)["labels"].values for cell in row]
    assert {"what happened", "The dam opened.\nIt rained.", "If two fit, take the first."} <= {*said}

    frame, renamed = to_frame(ARCHIVE.articles), articles.rename(columns={"words": "text"})
    drawn = sample(renamed, sentences=100, by="outlet", labels=book, splitter="lines")
    assert drawn.equals(sample(frame, sentences=100, by="outlet"))
    assert drawn["text"].tolist() == pd.read_excel(path)["text"].tolist()
    ARCHIVE.coded(drawn).to_csv(path := tmp_path / "check.csv", index=False)
    rows = load_corpus("checked", path)["train"]
    assert rows.features["labels"].feature.feature.names == LABELS
    assert sum(labels is not None for row in rows for labels in row["labels"]) == 100
    assert set(shares(frame, checked=path)["method"]) == {"corrected"}


def test_a_tagged_archive_gives_its_sentences_to_another_scheme(book):
    book.write_text("multilabel: true\nlabels: [yes, no, 1]")
    frame = to_frame(ARCHIVE.articles)
    drawn = sample(frame, sentences=20, labels=book)
    assert drawn[["task_type", "choices"]].iloc[0].tolist() == ["multilabel", '["yes", "no", "1"]']
    with pytest.raises(ValueError, match="no guess at these labels"):
        sample(frame, sentences=20, labels=book, show_guess=True)
    with pytest.raises(ValueError, match="draw a sample of it with --labels"):
        sample(pd.DataFrame({"text": ["It rained."]}), sentences=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a codebook is a mapping"),
        ("label: [a, b]", "unknown key 'label'. Did you mean 'labels'"),
        ("labels: [a]", "needs two labels"),
        ("labels:\n  a: x\n  a: y", "line 3: the key 'a' stands twice"),
        ("labels: [Main event, main_event]", "must differ"),
        ("labels: [a|b, c]", "hold none of"),
        ("labels:\n  a: {example: x}\n  b:", "Did you mean 'examples'"),
        ("labels: [a, b]\nrules:\n  - ties: take a", "Put quotes around"),
        ("labels:\n\ta: x", "line 2: not valid YAML.*Indent with spaces"),
        ("labels:\n  a: says: this\n  b: x", "line 2: not valid YAML.*Put quotes around"),
        ("multilabel:\xa0false\nlabels: [a, b]", "Line 1 has a no-break space"),
        ("```yaml\nlabels: [a, b]\n```", "line 1: not valid YAML.*Remove the code fence"),
    ],
)
def test_a_wrong_codebook_is_refused(book, text, message):
    book.write_text(text)
    with pytest.raises(ValueError, match=f"codebook.yaml.*{message}"):
        read_codebook(book)


def test_an_earlier_sample_in_the_folder_is_not_drawn_from(book, tmp_path):
    (folder := tmp_path / "archive").mkdir()
    for name in "abc":
        (folder / f"{name}.txt").write_text(f"Story {name} begins here. Then it ends.")
    first = sample(folder, 10, labels=book, output=folder / "check.csv")
    assert first["id"].nunique() == 3
    pd.testing.assert_frame_equal(sample(folder, 10, labels=book), first)
