"""How often the intervals hold an archive's true shares at the end of the tutorial's route.

    python benchmarks/shares_route.py

The route is: label a random sample, train, label what `--for-training` picks, train again, draw a sample to check,
and estimate the shares. A corpus is the archive, and its gold labels stand in for the coder.

- `tagger` takes the model that `shares_route_models.py` has trained, and repeats the last draw.
- `linear` repeats the whole route, with a logistic regression on TF-IDF and position, which trains in milliseconds.
  Only this shows how the first sample's own randomness bears on the coverage.

The draws and the estimates are computed on arrays. The script first shows that this gives what `sample` and `shares`
give. Each measurement is kept in runs/shares_route, so an interrupted run goes on.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from results_file import kept, save_results
from scipy import sparse
from shares_coverage import COMMON, LEVEL, Archive, Drawn, draw, light, scores
from shares_route_models import FOLDER, ROUTES, Route
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from discourse_hf import sample, shares
from discourse_hf.analysis.drawing.for_training import select_by_margin
from discourse_hf.analysis.drawing.random_draw import random_keys
from discourse_hf.analysis.estimating.estimators import (
    Estimate,
    Sample,
    corrected_share,
    ratio_estimate,
    relative_efficiency,
)
from discourse_hf.results.checked import read_checked
from discourse_hf.results.frames import article_key

TO_CHECK, DRAWS, WHOLE_ROUTES = 1000, 2000, 1000
WITH_TAGGER, WITH_LINEAR_MODEL = ("news_discourse", "csabstruct"), ("nicta_piboso",)


def archive_of(route: Route, probabilities: np.ndarray | None = None) -> Archive:
    """Make the arrays of a route's archive, with a model's probabilities for the labels in alphabetical order."""
    labels, gold = np.unique(route.gold["gold"], return_inverse=True)
    lengths, ones = route.gold.groupby("id", sort=False).size().to_numpy(), np.ones(len(gold))
    truth = np.c_[np.eye(len(labels))[gold], ones]
    model = np.ones_like(truth) if probabilities is None else np.c_[probabilities, ones]
    source = np.arange(len(lengths))
    return Archive(labels=labels.tolist(), gold=truth, model=model, lengths=lengths, source=source, strata=0 * source)


def salted_draw(route: Route, archive: Archive, salt: str, sentences: int) -> Drawn:
    """Draw as `sample` does."""
    keys = list(map(article_key, route.gold["id"].unique()))
    return draw(archive, random_keys(keys, salt), random_keys(keys, f"{salt} start"), sentences=sentences)


def random_draw(archive: Archive, random: np.random.Generator, sentences: int) -> Drawn:
    return draw(archive, *random.random((2, len(archive.source))), sentences=sentences)


def combined(archive: Archive, training: Drawn, later: Drawn) -> Estimate:
    """Estimate from the training sample without the model, and from the later sample with it."""
    gain = relative_efficiency(archive.gold[later.rows, :-1], archive.model[later.rows, :-1])
    worth = gain * len(np.unique(later.articles))
    part = worth / (worth + len(np.unique(training.articles)))
    alone, assisted = (np.bincount(one.rows, one.weights, len(archive.gold)) for one in (training, later))
    weights, mean = (1 - part) * alone + part * assisted, archive.model.mean(0)
    predicted = part * assisted[:, None] * archive.model + (1 - part) * alone[:, None] * mean
    sums = (weights[:, None] * archive.gold, predicted, weights**2)
    rows = np.union1d(training.articles, later.articles)
    checked, predicted, squares = (np.add.reduceat(values, archive.starts)[rows] for values in sums)
    everything = part * archive.predicted + (1 - part) * archive.lengths[:, None] * mean
    both = Sample(rows=rows, checked=checked, predicted=predicted, squares=squares, whole=False)
    return corrected_share(everything, both, LEVEL)


def without_training_articles(archive: Archive, trained: np.ndarray, random: np.random.Generator) -> Estimate:
    """Estimate with the training articles left out of the population, for comparison."""
    rest = replace(archive, source=archive.source[~trained], strata=archive.strata[~trained])
    return random_draw(rest, random, TO_CHECK).estimate(rest)


def estimates(
    archive: Archive, training: Drawn, trained: np.ndarray, random: np.random.Generator
) -> Iterator[tuple[str, Estimate]]:
    """Draw the sample to check, and estimate the shares in each way."""
    later = random_draw(archive, random, TO_CHECK)
    yield "later sample", later.estimate(archive)
    yield "both samples", combined(archive, training, later)
    yield "training articles left out", without_training_articles(archive, trained, random)


def summary(archive: Archive, found: Iterable[tuple[str, Estimate]]) -> dict[str, object]:
    truth, by_name = ratio_estimate(archive.true)[0], defaultdict(list)
    for name, estimate in found:
        by_name[name].append(light(estimate))
    return {
        "articles": len(archive.lengths),
        "sentences": len(archive.gold),
        "true_shares": dict(zip(archive.labels, truth.round(4).tolist(), strict=True)),
        **{name: scores(archive.labels, truth, own, truth > COMMON) for name, own in by_name.items()},
    }


def check_against_the_package(route: Route, tagged: pd.DataFrame, archive: Archive, training: Drawn) -> None:
    tagged = tagged.assign(text=tagged.index.astype(str))  # the simulation takes no document for a copy of another
    first = pd.read_csv(route.folder / "labels/first.csv").drop(columns="text")
    checked = route.coded(sample(tagged, sentences=TO_CHECK))
    design = read_checked(checked).articles[0].design
    assert design is not None
    later = salted_draw(route, archive, f"0 {design.model}", TO_CHECK)
    for files, own in (
        ([first], training.estimate(archive, use_model=False)),
        ([checked], later.estimate(archive)),
        ([first, checked], combined(archive, training, later)),
    ):
        table = shares(tagged, checked=files).set_index("label").loc[archive.labels]
        np.testing.assert_allclose(table[["share", "low", "high"]].T, [own.share, own.low, own.high], atol=1e-5)


def with_tagger(route: Route) -> dict[str, object]:
    tagged = pd.read_csv(route.tagged(), keep_default_na=False)
    archive = archive_of(route, tagged[[f"score_{label}" for label in archive_of(route).labels]].to_numpy())
    training = salted_draw(route, archive, "0", route.first_round)
    check_against_the_package(route, tagged, archive, training)
    trained = tagged.groupby("id", sort=False)["trained_on"].first().to_numpy(bool)
    found = (
        pair for seed in range(DRAWS) for pair in estimates(archive, training, trained, np.random.default_rng(seed))
    )
    accuracy = round(float((tagged["label"] == route.gold["gold"]).mean()), 4)
    return {"draws": DRAWS, "training_articles": int(trained.sum()), "accuracy": accuracy, **summary(archive, found)}


def with_linear_model(route: Route) -> dict[str, object]:
    untagged, gold = archive_of(route), route.gold
    owners, labels = untagged.source.repeat(untagged.lengths), untagged.gold[:, :-1].argmax(1)
    fifth = 5 * (gold["sentence"].to_numpy() - 1) // untagged.lengths[owners]
    words = TfidfVectorizer(max_features=2000, sublinear_tf=True).fit_transform(gold["text"])
    features = sparse.hstack([words, sparse.csr_matrix(np.eye(5)[fifth])], format="csr")

    def predictions(rows: np.ndarray) -> np.ndarray:
        # Little regularisation, so that it learns its training labels by heart, as a fine-tuned tagger does.
        model = LogisticRegression(C=10, tol=1e-3).fit(features[rows], labels[rows])
        probabilities = np.zeros((len(gold), len(untagged.labels)))
        probabilities[:, model.classes_] = model.predict_proba(features)
        return probabilities

    def follow(seed: int) -> Iterator[tuple[str, Estimate]]:
        random = np.random.default_rng(seed)
        training = random_draw(untagged, random, route.first_round)
        others = np.flatnonzero(~np.isin(owners, training.articles))
        picked = others[select_by_margin(predictions(training.rows)[others], route.second_round, multilabel=False)]
        rows = np.r_[training.rows, picked]
        archive = replace(untagged, model=np.c_[predictions(rows), np.ones(len(gold))])
        yield "training sample", training.estimate(archive, use_model=False)
        yield from estimates(archive, training, np.isin(untagged.source, owners[rows]), random)

    return {"draws": WHOLE_ROUTES, **summary(untagged, (pair for seed in range(WHOLE_ROUTES) for pair in follow(seed)))}


def main() -> None:
    measurements = [("tagger", with_tagger, ROUTES[corpus]) for corpus in WITH_TAGGER]
    measurements += [("linear", with_linear_model, ROUTES[corpus]) for corpus in WITH_LINEAR_MODEL]
    FOLDER.mkdir(parents=True, exist_ok=True)
    figures = {}
    for model, measure, route in measurements:
        name = f"{route.corpus}, {model}"
        figures[name] = kept(FOLDER / f"{name}.json", measure, route)
        print(name, figures[name], file=sys.stderr)
    save_results("shares_route", figures)


if __name__ == "__main__":
    main()
