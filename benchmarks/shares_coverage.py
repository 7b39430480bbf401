"""Measure the coverage and the width of the intervals of `shares`, and how well `sample` forecasts the width.

    python benchmarks/shares_coverage.py settings        the corpora on which the variance and forecast were chosen
    python benchmarks/shares_coverage.py labels_alone    the forecast for simulated labels without probabilities
    python benchmarks/shares_coverage.py report          NewsDiscourse

A corpus's validation and test documents are tagged once, into runs/shares_coverage, and their gold labels stand in for
the coder. The archive repeats them as if they were other articles, so that a sample is a small part of it and leaves
the intervals no room to spare. The simulation calls the package's draw and estimator on arrays, and first shows that
this gives what `sample` and `shares` give. Summaries are over the labels above 5%. Each measurement is kept in that
folder, so an interrupted run goes on; delete the folder to measure again.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from results_file import kept, save_results, saved_results

from discourse_hf import load_corpus, sample, shares
from discourse_hf.analysis.drawing import random_draw
from discourse_hf.analysis.drawing.forecast import forecasts
from discourse_hf.analysis.estimating.estimators import (
    Corrected,
    Estimate,
    Sample,
    corrected_share,
    correlation,
    difference,
    ratio_estimate,
    regression_outcomes,
)
from discourse_hf.analysis.estimating.group_sums import Cells
from discourse_hf.analysis.estimating.outcomes import Outcomes
from discourse_hf.corpora.schema import named_rows
from discourse_hf.models.rows import as_document
from discourse_hf.results.frames import article_key
from discourse_hf.results.tagged_files import heads_in

FOLDER = Path("runs/shares_coverage")
LEVEL, COMMON, ARCHIVE = 0.95, 0.05, 30_000
NEWS = ["news_discourse", "news_discourse_speech"]
OTHERS = ("polnear", "disapere", "nicta_piboso", "csabstruct")
BACKGROUND = {"background": ["previous_event", "current_context", "historical_event"]}


def tagged_corpus(tasks: list[str], model: str) -> pd.DataFrame:
    """Return a row for each sentence that has a gold label for every task, with those labels and its outlet."""
    corpora = [
        [as_document(row) for split in ("validation", "test") for row in named_rows(load_corpus(task)[split])]
        for task in tasks
    ]
    source, output = FOLDER / f"{tasks[0]}.jsonl", FOLDER / f"{tasks[0]}.parquet"
    if not output.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps({key: row[key] for key in ("id", "headline", "sentences")}) + "\n" for row in corpora[0])
        source.write_text("".join(lines), encoding="utf-8")
        options = ["--model", model, "--task", ",".join(tasks), "-o", str(output)]
        subprocess.run([sys.executable, "-m", "discourse_hf", "tag", source, *options], check=True)
    frame = pd.read_parquet(output)
    for number, rows in enumerate(corpora):
        frame[f"gold_{number}"] = [labels[0] if labels else None for row in rows for labels in row["labels"]]
    frame["outlet"] = frame["id"].map({row["id"]: row["metadata"]["outlet"] for row in corpora[0]})
    frame = frame.dropna(subset=[f"gold_{number}" for number in range(len(tasks))]).reset_index(drop=True)
    return frame.assign(sentence=frame.groupby("id").cumcount() + 1)


@dataclass(frozen=True, kw_only=True)
class Archive:
    """An archive that repeats a corpus's documents.

    `gold` and `model` are the corpus's (sentences, labels + 1), and `lengths` those of its documents. `source` gives
    the document that each article repeats.
    """

    labels: list[str]
    gold: np.ndarray
    model: np.ndarray
    lengths: np.ndarray
    source: np.ndarray
    strata: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame, size: int, heads: int = 1, *, scores: bool = True, **question: Any) -> "Archive":
        own = heads_in(list(frame))[:heads]
        outcomes = Outcomes(own, question.get("merge", {}), question.get("without", ()))
        gold = [frame[[f"gold_{at}"]].to_numpy() == np.array(head.labels) for at, head in enumerate(own)]
        chosen = [frame[[head.label_column]].to_numpy() == np.array(head.labels) for head in own]
        model = [frame[head.score_columns].to_numpy(np.float32) for head in own] if scores else chosen
        lengths = frame.groupby("id", sort=False).size().to_numpy()
        source = np.tile(np.arange(len(lengths)), max(size // len(lengths), 1))
        sides = {"gold": outcomes.of(gold).astype(float), "model": outcomes.of(model).astype(float)}
        return cls(labels=outcomes.labels, **sides, lengths=lengths, source=source, strata=np.zeros_like(source))

    def within(self, sentences: np.ndarray) -> "Archive":
        return replace(self, gold=self.gold * sentences[:, None], model=self.model * sentences[:, None])

    @cached_property
    def starts(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def true(self) -> np.ndarray:
        return np.add.reduceat(self.gold, self.starts)[self.source]

    @cached_property
    def predicted(self) -> np.ndarray:
        return np.add.reduceat(self.model, self.starts)[self.source]


@dataclass(frozen=True)
class Drawn:
    """A drawn sample: for each sentence, its article in the archive, its row in the corpus and its weight."""

    articles: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    whole: bool

    def sample(self, archive: Archive) -> Sample:
        weights, (rows, owners) = self.weights[:, None], np.unique(self.articles, return_inverse=True)
        counted = archive.gold[self.rows, -1] + archive.model[self.rows, -1] > 0
        values = np.c_[weights * archive.gold[self.rows], weights * archive.model[self.rows], counted * self.weights**2]
        sums = np.column_stack([np.bincount(owners, column) for column in values.T])
        checked, predicted = np.split(sums[:, :-1], 2, 1)
        return Sample(rows=rows, checked=checked, predicted=predicted, squares=sums[:, -1], whole=self.whole)

    def estimate(self, archive: Archive, **options: Any) -> Corrected:
        return corrected_share(archive.predicted, self.sample(archive), LEVEL, **options)


def draw(archive: Archive, keys: np.ndarray, starts: np.ndarray, *, articles: int = 0, sentences: int = 0) -> Drawn:
    """Draw whole articles or single sentences from the archive, as `sample` does."""
    lengths, each = archive.lengths[archive.source], random_draw.SENTENCES_PER_ARTICLE if sentences else 0
    sizes = random_draw.sampling_sizes(lengths, each)
    order = random_draw.draw_order(keys, archive.strata, sizes)[0]
    counts = random_draw.sentence_counts(lengths[order], each, sentences) if sentences else lengths[order[:articles]]
    order = order[: len(counts)]
    taken = np.bincount(archive.strata[order])
    factors = np.array(
        [random_draw.inclusion_rate(sizes[archive.strata == at], count) for at, count in enumerate(taken)]
    )
    places = [
        random_draw.spaced_sentences(lengths[one], each or count, starts[one])[:count]
        for one, count in zip(order, counts, strict=True)
    ]
    weights = random_draw.sentence_weight(factors[archive.strata[order]], lengths[order], each, counts)
    rows = archive.starts[archive.source[order]].repeat(counts) + np.concatenate(places)
    return Drawn(order.repeat(counts), rows, weights.repeat(counts), not sentences)


_DRAWS: dict[tuple[object, ...], list[Drawn]] = {}


def draws(archive: Archive, count: int, **design: Any) -> Iterator[Drawn]:
    """Return draws with the seeds from 0. They are kept, since several questions are asked of the same samples."""
    made = _DRAWS.setdefault((archive.lengths.tobytes(), archive.strata.tobytes(), *design.items()), [])
    for seed in range(len(made), count):
        made.append(draw(archive, *np.random.default_rng(seed).random((2, len(archive.source))), **design))
    return iter(made[:count])


def check_against_the_package(frame: pd.DataFrame) -> None:
    """Check that the simulation gives the same estimates as `sample` and `shares`."""
    archive, keys = Archive.of(frame, 0), list(map(article_key, frame["id"].unique()))
    frame = frame.drop(columns="trained_on", errors="ignore")
    frame = frame.assign(text=frame.index.astype(str))  # the simulation takes no document for a copy of another
    designs: list[dict[str, Any]] = [{"sentences": 300}, {"articles": 20}]
    for design in designs:
        checked = sample(frame, **design).merge(frame[["id", "sentence", "gold_0"]], how="left")
        table = shares(frame, checked=checked.assign(checked_label=checked["gold_0"].where(checked["drawn"])))
        own = draw(
            archive, random_draw.random_keys(keys, 0), random_draw.random_keys(keys, "0 start"), **design
        ).estimate(archive)
        np.testing.assert_allclose(table[["share", "low", "high"]].T, [own.share, own.low, own.high], atol=1e-6)


def scores(labels: list[str], truth: np.ndarray, found: list[Estimate], common: np.ndarray) -> dict[str, Any]:
    """Return the coverage, the width and the error of repeated estimates, summarised over the `common` labels."""
    share, low, high = (np.array([getattr(one, end) for one in found]) for end in ("share", "low", "high"))
    coverage, width = ((low <= truth) & (truth <= high)).mean(0), (high - low).mean(0)
    return {
        "least_coverage": round(coverage[common].min(), 4),
        "mean_coverage": round(coverage[common].mean(), 4),
        "mean_width": round(width[common].mean(), 4),
        "mean_error": round(np.sqrt(((share - truth) ** 2).mean(0))[common].mean(), 4),
        "coverage": dict(zip(labels, coverage.round(4).tolist(), strict=True)),
    }


def light(estimate: Estimate) -> Estimate:
    """Drop each article's influence, which would fill the memory."""
    return Estimate(share=estimate.share, low=estimate.low, high=estimate.high)


def trial(archive: Archive, count: int, estimate: Callable[..., Corrected] = Drawn.estimate, **design: Any) -> Any:
    """Draw `count` samples, estimate the shares from each, and score those estimates."""
    truth = ratio_estimate(archive.true)[0]
    found = [light(estimate(drawn, archive)) for drawn in draws(archive, count, **design)]
    return scores(archive.labels, truth, found, truth > COMMON)


def forecast_width(archive: Archive, **design: Any) -> float:
    """Return the mean width that `sample` forecasts, over five draws."""
    lengths, widths = archive.lengths[archive.source], []
    owners, firsts = np.arange(len(lengths)).repeat(lengths), lengths.cumsum() - lengths
    shift = firsts - archive.starts[archive.source]
    cells = Cells(np.zeros_like(owners), owners)
    predicted = archive.model[np.arange(len(owners)) - shift[owners]]
    has_scores = not np.isin(archive.model, (0, 1)).all()
    for drawn in draws(archive, 5, **design):
        rows = drawn.rows + shift[drawn.articles]
        widths.append(forecasts(cells, predicted, rows, drawn.weights, has_scores=has_scores)[0].widths.mean())
    return round(float(np.mean(widths)), 4)


def with_forecast(archive: Archive, count: int, **design: Any) -> dict[str, Any]:
    """Return the scores of `trial`, with the width that `sample` forecasts."""
    return {"forecast_width": forecast_width(archive, **design), **trial(archive, count, **design)}


def one_dominant(archive: Archive) -> Archive:
    """Divide the archive into 50 outlets, of which one has half of the articles."""
    random = np.random.default_rng(0)
    return replace(
        archive, strata=random.integers(1, 50, len(archive.source)) * (random.random(len(archive.source)) < 0.5)
    )


def thirds(frame: pd.DataFrame, archive: Archive, count: int) -> dict[str, Any]:
    """Measure the first third of the articles, and its difference from the last, which has the same articles."""
    part = ((2 * frame["sentence"] - 1) * 3 // (2 * frame.groupby("id")["sentence"].transform("size"))).to_numpy()
    sides, everyone = [archive.within(part == third) for third in (0, 2)], np.arange(len(archive.source))
    first, last = (ratio_estimate(side.true)[0] for side in sides)
    alone, gaps = [], []
    for drawn in draws(archive, count, sentences=1000):
        one, other = map(drawn.estimate, sides)
        alone.append(light(one))
        gaps.append(difference(one, other, correlation(one, other, everyone, everyone)))
    return {
        "first third": scores(archive.labels, first, alone, first > COMMON),
        "first third minus last": scores(archive.labels, first - last, gaps, ratio_estimate(archive.true)[0] > COMMON),
    }


def regression(frame: pd.DataFrame, archive: Archive, count: int, **design: Any) -> dict[str, Any]:
    """Measure least squares of each article's shares on its outlet and its log length, with HC1 errors and 1.96."""
    outlets = pd.get_dummies(frame.groupby("id", sort=False)["outlet"].first(), drop_first=True)
    terms = np.c_[np.ones(len(outlets)), outlets, np.log(archive.lengths)].astype(float)[archive.source]
    solver, common = np.linalg.pinv(terms), ratio_estimate(archive.true)[0] > COMMON
    names = [f"{label} on {term}" for term in (*outlets, "log length") for label in archive.labels]

    def fit(outcomes: np.ndarray) -> Estimate:
        slopes = solver @ outcomes
        margin = 1.96 * np.sqrt(solver**2 @ (outcomes - terms @ slopes) ** 2 * len(terms) / (len(terms) - len(solver)))
        return Estimate(share=slopes[1:].ravel(), low=(slopes - margin)[1:].ravel(), high=(slopes + margin)[1:].ravel())

    truth, common = fit(archive.true[:, :-1] / archive.true[:, -1:]).share, np.tile(common, len(solver) - 1)
    found = [
        fit(regression_outcomes(drawn.estimate(archive), archive.predicted, drawn.sample(archive)))
        for drawn in draws(archive, count, **design)
    ]
    naive = [fit(archive.predicted[:, :-1] / archive.predicted[:, -1:])]
    return scores(names, truth, found, common) | {"uncorrected": scores(names, truth, naive, common)["mean_coverage"]}


def unwidened(drawn: Drawn, archive: Archive) -> Corrected:
    """Estimate the shares without the widening that a sample of whole articles gets."""
    return replace(drawn, whole=False).estimate(archive)


def without_model(drawn: Drawn, archive: Archive) -> Corrected:
    """Estimate the shares from the checked labels alone."""
    return drawn.estimate(archive, use_model=False)


# A measurement is its name, and the function that makes it.
Measurements = Iterator[tuple[str, Callable[[], object]]]


def settings(count: int = 500) -> Measurements:
    """Yield the measurements on the corpora on which the variance and the forecast were chosen."""
    for corpus in OTHERS:
        check_against_the_package(frame := tagged_corpus([corpus], "general"))
        archive = Archive.of(frame, ARCHIVE // 5)
        for unit, size in (("sentences", 1000), ("sentences", 50), ("articles", 40), ("articles", 10)):
            yield f"{corpus}, {size} {unit}", partial(with_forecast, archive, count, **{unit: size})
        yield f"{corpus}, 40 articles, no widening", partial(trial, archive, count, unwidened, articles=40)
        yield f"{corpus}, 100 articles of 50 outlets", partial(trial, one_dominant(archive), count, articles=100)


def noisy_archive(corpus: str, kept_part: float) -> Archive:
    """Simulate a labeller without probabilities. It keeps a part of the gold labels, and guesses the others."""
    rows = map(as_document, named_rows(load_corpus(corpus)["train"]))
    documents = [own for row in rows if (own := [given[0] for given in row["labels"] if given])]
    labels, gold = np.unique(np.concatenate(documents), return_inverse=True)
    random, lengths = np.random.default_rng(0), np.array(list(map(len, documents)))
    guesses = np.where(random.random(len(gold)) < kept_part, gold, random.permutation(gold))
    outcomes = np.c_[np.eye(len(labels)), np.ones(len(labels))]
    source = np.tile(np.arange(len(lengths)), max(ARCHIVE // 10 // len(lengths), 1))
    sides = {"gold": outcomes[gold], "model": outcomes[guesses]}
    return Archive(labels=labels.tolist(), **sides, lengths=lengths, source=source, strata=np.zeros_like(source))


def labels_alone(count: int = 100) -> Measurements:
    """Yield the measurements for simulated labels without probabilities."""
    for corpus in (*OTHERS, "legal_roles", "news_discourse"):
        for kept_part in (0.4, 0.8):
            archive = noisy_archive(corpus, kept_part)
            for unit, size in (("sentences", 500), ("articles", 30)):
                name = f"{corpus}, {kept_part:.0%} kept, {size} {unit}"
                yield name, partial(with_forecast, archive, count, **{unit: size})


def report(count: int = 2000) -> Measurements:
    """Yield the measurements on NewsDiscourse."""
    check_against_the_package(frame := tagged_corpus(NEWS, "small"))
    archive, unscored = Archive.of(frame, ARCHIVE), Archive.of(frame, ARCHIVE, scores=False)
    for name, sums in (("true_shares", archive.true), ("counted_shares", unscored.predicted)):
        yield name, dict(zip(archive.labels, ratio_estimate(sums)[0].round(4), strict=True)).copy
    yield "draws", lambda: count
    for unit, size in (("sentences", 1000), ("sentences", 500), ("sentences", 100), ("articles", 40), ("articles", 10)):
        yield f"{size} {unit}", partial(with_forecast, archive, count, **{unit: size})
    yield "1000 sentences of 300 articles", partial(with_forecast, Archive.of(frame, 0), count, sentences=1000)
    yield "100 articles of 50 outlets", partial(trial, one_dominant(archive), count, articles=100)
    yield "no model", partial(trial, archive, count, without_model, sentences=1000)
    yield "no model, 40 articles", partial(trial, archive, count, without_model, articles=40)
    yield "no probabilities", partial(with_forecast, unscored, count, sentences=1000)
    merged = Archive.of(frame, ARCHIVE, merge=BACKGROUND, without=["error"])
    yield "merged, without error", partial(trial, merged, count, sentences=1000)
    yield "crossed with speech", partial(trial, Archive.of(frame, ARCHIVE, 2), count, sentences=1000)
    yield "thirds", partial(thirds, frame, archive, count)
    yield "regression", partial(regression, frame, archive, count, sentences=1000)
    yield "regression, 40 articles", partial(regression, frame, archive, count, articles=40)


def main() -> None:
    parts = {"settings": settings, "labels_alone": labels_alone, "report": report}
    (part,), figures = sys.argv[1:], {}
    (FOLDER / part).mkdir(parents=True, exist_ok=True)
    for name, measure in parts[part]():
        figures[name] = kept(FOLDER / part / f"{name}.json", measure)
        print(name, figures[name], file=sys.stderr)
    earlier = {key: value for key, value in saved_results("shares_coverage").items() if key in parts}
    save_results("shares_coverage", earlier | {part: figures})


if __name__ == "__main__":
    main()
