"""Measures whether a labeller's noisy labels help as an auxiliary task, beside 200 checked sentences.

    python benchmarks/noisy_labels.py [--seeds 0 1 2]

No language model is used. The labeller is simulated on CSAbstruct in two ways, which have the same confusion matrix:

- `systematic`: the predictions of a logistic regression that has learnt from other abstracts. Similar sentences get
  the same wrong label, as they would from a language model that misreads the codebook.
- `random`: those predictions, shuffled among the sentences of each true class. An error depends on the class alone.

Each run is recorded when it ends and is never repeated, so the table can be filled in parts.
"""

import argparse
import json
import random
import tempfile
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TypedDict

import numpy as np
import yaml
from results_file import save_results, saved_results, summary
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from discourse_hf import load_corpus, load_tagger
from discourse_hf.cli.main import main as command

ROWS = ("checked alone", "systematic", "random")
ARCHIVE_DOCUMENTS = 450
# As `sample --sentences 200` draws them.
CHECKED_DOCUMENTS, CHECKED_IN_EACH = 40, 5
# Fixed before any run, as in the guide's recipe.
AUXILIARY_WEIGHT = 4


class Document(TypedDict):
    id: str
    sentences: list[str]
    labels: list[str | None]


def read_splits() -> dict[str, list[Document]]:
    """Return CSAbstruct's documents, with the name of each sentence's label."""
    corpus = load_corpus("csabstruct")
    names = corpus["train"].features["labels"].feature.feature.names
    return {
        split: [
            Document(id=row["id"], sentences=row["sentences"], labels=[names[label] for (label,) in row["labels"]])
            for row in rows
        ]
        for split, rows in corpus.items()
    }


def labels_of(documents: list[Document]) -> np.ndarray:
    """Return the labels of all sentences, in order."""
    return np.array([label for document in documents for label in document["labels"]])


def with_labels(documents: list[Document], labels: np.ndarray) -> list[Document]:
    """Return copies of the documents that have these labels in place of their own."""
    remaining = iter(labels.tolist())
    return [{**document, "labels": [next(remaining) for _ in document["sentences"]]} for document in documents]


def regression_labels(known: list[Document], documents: list[Document]) -> np.ndarray:
    """Label the documents by each sentence's words and position, with a regression fitted to the known ones."""
    words = TfidfVectorizer(sublinear_tf=True, min_df=2)
    words.fit([sentence for document in known for sentence in document["sentences"]])

    def features(rows: list[Document]) -> sparse.csr_matrix:
        texts = [sentence for row in rows for sentence in row["sentences"]]
        positions = [[index / len(row["sentences"])] for row in rows for index in range(len(row["sentences"]))]
        return sparse.hstack([words.transform(texts), sparse.csr_matrix(positions)], format="csr")

    regression = LogisticRegression(class_weight="balanced", max_iter=1000).fit(features(known), labels_of(known))
    return np.asarray(regression.predict(features(documents)))


def shuffled_within_classes(predicted: np.ndarray, true: np.ndarray, seed: int) -> np.ndarray:
    """Return labels with the same confusion matrix, whose errors do not depend on the text."""
    generator, shuffled = np.random.default_rng(seed), predicted.copy()
    for label in np.unique(true):
        shuffled[true == label] = generator.permutation(predicted[true == label])
    return shuffled


def checked_sample(archive: list[Document], seed: int) -> list[Document]:
    """Return a few documents of the archive, in which only some sentences keep their true label."""
    generator, sample = random.Random(seed), list[Document]()
    long_enough = [document for document in archive if len(document["labels"]) >= CHECKED_IN_EACH]
    for document in generator.sample(long_enough, CHECKED_DOCUMENTS):
        drawn = generator.sample(range(len(document["labels"])), CHECKED_IN_EACH)
        labels = [label if index in drawn else None for index, label in enumerate(document["labels"])]
        sample.append({**document, "labels": labels})
    return sample


def train(folder: Path, tasks: dict[str, list[Document]], validation: list[Document], seed: int) -> Path:
    """Run `discourse-hf train` from the small tagger, and return the folder of the model."""
    entries = []
    labels = sorted(set(labels_of(validation).tolist()))
    for name, documents in tasks.items():
        # Three validation documents are too few to choose an epoch, and they spare the run its hold-out training.
        rows = [*documents, *({**document, "split": "validation"} for document in validation[:3])]
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        task = {"corpus": "table", "name": name, "data_dir": f"{name}.jsonl", "options": {"labels": labels}}
        entries.append({**task, "weight": 1 if name == "checked" else AUXILIARY_WEIGHT})
    recipe = {"start_from": "small", "tasks": entries}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe), encoding="utf-8")
    with suppress(SystemExit):
        command(["train", str(folder / "recipe.yaml"), "--output_dir", str(folder / "run"), "--seed", str(seed)])
    return folder / "run" / "model"


def scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Return micro and macro F1 in percent."""
    return {f"{kind}_f1": round(100 * f1_score(true, predicted, average=kind), 1) for kind in ("micro", "macro")}


def measure(row: str, seed: int, splits: dict[str, list[Document]]) -> dict[str, dict[str, float]]:
    """Train one tagger, and return its scores and those of its labeller."""
    documents = random.Random(seed).sample(splits["train"], len(splits["train"]))
    archive, known = documents[:ARCHIVE_DOCUMENTS], documents[ARCHIVE_DOCUMENTS:]
    tasks, figures = {"checked": checked_sample(archive, seed)}, {}
    if row != "checked alone":
        noisy = regression_labels(known, archive)
        if row == "random":
            noisy = shuffled_within_classes(noisy, labels_of(archive), seed)
        tasks["noisy"] = with_labels(archive, noisy)
        figures["labeller on the archive"] = scores(labels_of(archive), noisy)
    if row == "systematic":
        figures["labeller on test"] = scores(labels_of(splits["test"]), regression_labels(known, splits["test"]))
    with tempfile.TemporaryDirectory() as folder:
        tagger = load_tagger(str(train(Path(folder), tasks, splits["validation"], seed)))
        for split in ("validation", "test"):
            tagged = tagger.predict([{"sentences": document["sentences"]} for document in splits[split]])
            predicted = np.array([sentence["label"] for document in tagged for sentence in document])
            figures[split] = scores(labels_of(splits[split]), predicted)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    splits = read_splits()
    for seed, row in product(parser.parse_args().seeds, ROWS):
        runs = saved_results("noisy_labels").get("runs", {})
        if str(seed) not in runs.setdefault(row, {}):
            runs[row][str(seed)] = measure(row, seed, splits)
            means = {name: summary(list(by_seed.values())) for name, by_seed in runs.items()}
            save_results("noisy_labels", {"summary": means, "runs": runs})


if __name__ == "__main__":
    main()
