"""Made-up tagged archives with known true labels, written by the writers of `tag`."""

import csv
from dataclasses import dataclass

import numpy as np

from discourse_hf.reading.entries import Entry
from discourse_hf.results.exports import CsvExport, JsonLinesExport
from discourse_hf.results.table import Layout

LABELS = ["main_event", "current_context", "evaluation"]


@dataclass
class Archive:
    """`articles` are lines of JSON Lines, and `truth` maps each sentence's text to its labels."""

    articles: list
    truth: dict
    task: dict

    def write(self, path):
        keep = [name for name in self.articles[0] if name not in ("id", "headline", "sentences")]
        writer = (CsvExport if path.suffix == ".csv" else JsonLinesExport)(Layout([self.task], keep))
        entries = [Entry(id=a["id"], headline=a["headline"], kept={k: a[k] for k in keep}) for a in self.articles]
        table = writer.layout.table(zip(entries, (a["sentences"] for a in self.articles), strict=True))
        path.write_bytes((writer.file_mark + writer.header() + writer.block(table)).encode("utf-8", "backslashreplace"))
        return path

    def coded(self, sample):
        labels = sample["text"].map(lambda text: "|".join(self.truth[text]) or "none")
        return sample.assign(checked_label=labels.where(sample["drawn"], ""))

    def true_share(self, label, **where):
        chosen = [a for a in self.articles if where.items() <= a.items()]
        return np.mean([label in self.truth[s["text"]] for a in chosen for s in a["sentences"]])


def make_archive(count=60, seed=0, multilabel=False, ids=None):
    """The tagger finds too few main events. A quarter of the articles are the Post's, which has more evaluation."""
    random, articles, truth = np.random.default_rng(seed), [], {}
    for number in range(count):
        outlet = "Herald" if number % 4 else "Post"
        mix, sentences = random.dirichlet([2, 3, 8 if outlet == "Post" else 1]), []
        for place in range(random.integers(3, 12)):
            true = random.random(3) < mix if multilabel else np.arange(3) == random.choice(3, p=mix)
            odds = np.exp(2.5 * true + random.normal(size=3) - [1.5, 0, 0])
            scores = dict(zip(LABELS, (odds / (odds + 3 if multilabel else odds.sum())).round(4).tolist(), strict=True))
            best, text = max(scores, key=scores.get), f"Café story {number}, sentence {place + 1}."
            decision = {"labels": [label for label in LABELS if scores[label] > 0.5]}
            decision = decision if multilabel else {"label": best, "score": scores[best]}
            sentences.append({"text": text, "start": 30 * place, "end": 30 * place + 29, **decision, "scores": scores})
            truth[text] = [label for label, has in zip(LABELS, true, strict=True) if has]
        date = f"{2020 + number % 3}-{1 + number % 12:02}-15"
        identifier = ids[number] if ids and number < len(ids) else f"a{number}"
        articles.append(
            {"id": identifier, "headline": f"Title {number}", "date": date, "outlet": outlet, "sentences": sentences}
        )
    kind = "multilabel" if multilabel else "multiclass"
    return Archive(articles, truth, {"name": "role", "labels": LABELS, "type": kind})


def first_format(checked):
    """As the first release wrote a sample of whole articles."""
    return checked.drop(columns=["drawn", "coder", "checked_at", "design"])


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))
