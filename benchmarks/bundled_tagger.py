"""Measure the default tagger as users meet it: on raw text, by news domain and on briefs, and its calibration.

python benchmarks/bundled_tagger.py
"""

import tempfile
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from news_text import news_articles, raw
from results_file import save_results
from sklearn.metrics import confusion_matrix
from torch import Tensor

from discourse_hf import DiscourseTagger, MultitaskArguments, MultitaskTrainer, load_tagger
from discourse_hf.evaluation.runs import calibration_of
from discourse_hf.evaluation.scoring import score
from discourse_hf.models.losses import IGNORE


def gold_spans(row: dict[str, Any], text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each of the corpus's sentences in `text`, without its outer spaces."""
    sentences = [sentence.strip() for sentence in row["sentences"]]
    ends = list(accumulate(sentences, lambda end, sentence: text.index(sentence, end) + len(sentence), initial=0))[1:]
    return ((end - len(sentence), end) for sentence, end in zip(sentences, ends, strict=True))


def on_raw_text(model: DiscourseTagger, rows: list[dict[str, Any]], gold: Tensor) -> dict[str, Any]:
    """Score the tagger on raw text. Each gold sentence gets the label of the found sentence that overlaps it most."""
    articles, probabilities, exact, found = list(map(raw, rows)), [], 0, 0
    for row, article, sentences in zip(rows, articles, model.predict(articles), strict=True):
        found += len(sentences)
        for start, end in gold_spans(row, article["text"]):
            best = sentences[int(np.argmax([min(s["end"], end) - max(s["start"], start) for s in sentences]))]
            probabilities.append(list(best["scores"].values()))
            exact += (best["start"], best["end"]) == (start, end)
    counts = {"corpus sentences": len(gold), "found sentences": found, "equal sentences": exact}
    return {**counts, **score(torch.tensor(probabilities), gold, model.config.task(None))}


def calibration_error(probabilities: Tensor, gold: Tensor) -> float:
    """Return the expected calibration error of the likeliest label."""
    confidence, predicted = probabilities[gold != IGNORE].max(-1)
    return float(calibration_of(confidence.numpy(), (predicted == gold[gold != IGNORE]).numpy())["error"])


def mistaken_for(probabilities: Tensor, gold: Tensor, labels: list[str]) -> dict[str, dict[str, float]]:
    """Return for each label its two commonest wrong predictions, with their shares of its sentences."""
    shares = confusion_matrix(gold, probabilities.argmax(-1), labels=range(len(labels)), normalize="true")
    np.fill_diagonal(shares, 0)
    return {
        label: {labels[other]: round(row[other], 3) for other in np.argsort(-row)[:2]}
        for label, row in zip(labels, shares, strict=True)
    }


def on_briefs(model: DiscourseTagger, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Score the articles that open with their main event, cut to one, two and three sentences without a headline."""
    rows = [row for row in rows if row["labels"][0] == ["main_event"]]
    briefs = [(row, count) for row in rows for count in (1, 2, 3)]
    results = model.predict([{"sentences": row["sentences"][:count]} for row, count in briefs])
    found = np.array([result[0]["label"] == "main_event" for result in results])
    words = np.array([len(row["sentences"][0].split()) for row, _ in briefs])
    later = [
        [sentence["label"]] == gold
        for (row, _), result in zip(briefs, results, strict=True)
        for sentence, gold in zip(result[1:], row["labels"][1:], strict=False)
    ]
    lone = model.predict([{"sentences": [row["sentences"][-2]]} for row in rows if row["labels"][-2] != ["main_event"]])
    return {
        "articles": len(rows),
        "leads found": found.mean(),
        "of the shortest quarter": found[words <= np.percentile(words, 25)].mean(),
        "later sentences right": np.mean(later),
        "lone late sentences taken for the main event": np.mean([one["label"] == "main_event" for (one,) in lone]),
    }


def main() -> None:
    model, figures = load_tagger(), {}
    task = model.config.task(None)
    for split in ("validation", "test"):
        rows = news_articles(split)
        with tempfile.TemporaryDirectory() as scratch:
            output = MultitaskTrainer(model, MultitaskArguments(output_dir=scratch, eval_strategy="no")).predict(rows)
        probabilities, gold = (torch.from_numpy(side[task["name"]]) for side in output[:2])
        figures[split] = {
            **score(probabilities, gold, task),
            "mistaken for": mistaken_for(probabilities, gold, task["labels"]),
            "calibration error": calibration_error(probabilities, gold),
            "without temperature": calibration_error((probabilities.log() * task["temperature"]).softmax(-1), gold),
        }
    domains = [row["metadata"]["domain"] for row in rows for _ in row["sentences"]]
    for domain in sorted(set(domains)):
        inside = [at for at, name in enumerate(domains) if name == domain]
        articles = sum(row["metadata"]["domain"] == domain for row in rows)
        figures[f"test, {domain}"] = {"articles": articles, **score(probabilities[inside], gold[inside], task)}
    for name in ("default", "small", "multilingual"):
        figures[f"validation briefs, {name}"] = on_briefs(load_tagger(name), news_articles("validation"))
    save_results("bundled_tagger", {**figures, "test, raw text": on_raw_text(model, rows, gold)})


if __name__ == "__main__":
    main()
