"""How often the intervals of `shares` hold the true share, and how wide they are.

    python benchmarks/shares_coverage.py

NewsDiscourse's 300 validation and test articles are tagged once, with the bundled tagger and `--fast`, into
runs/shares_coverage. Their gold labels stand in for the coder. The estimators are those that the
command uses. The archive is either those 300 articles, or 100 copies of each: in the first, a sample is a large part of
the whole, which leaves the intervals room to spare, and in the second it is not. An error is a root mean square.
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from news_text import news_articles
from results_file import save_results

from discourse_hf.analysis.estimators import Estimate, Probabilities, clustered_share, corrected_share
from discourse_hf.analysis.sampling import draw
from discourse_hf.results.tagged import Tagged, read_tagged

FOLDER = Path("runs/shares_coverage")
SAMPLES, LEVEL, COMMON = 1000, 0.95, 0.05


def tagged_articles(rows: list[dict[str, Any]]) -> Tagged:
    source, output = FOLDER / "articles.jsonl", FOLDER / "tagged.jsonl"
    if not output.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps({key: row[key] for key in ("id", "headline", "sentences")}) + "\n" for row in rows)
        source.write_text("".join(lines), encoding="utf-8")
        subprocess.run([sys.executable, "-m", "discourse_hf", "tag", source, "--fast", "-o", output], check=True)
    tagged = read_tagged(output)
    assert tagged.articles["id"].tolist() == [row["id"] for row in rows], f"delete {output}: it is incomplete"
    return tagged


def trial(tagged: Tagged, gold: np.ndarray, known: np.ndarray, articles: int, copies: int) -> dict[str, Any]:
    sizes = tagged.sizes(known)
    checked, predicted, counted = (tagged.sums(values, known) for values in (gold, tagged.probabilities, tagged.chosen))
    truth, overall = checked.sum(0) / sizes.sum(), Probabilities.of(predicted, sizes)
    unwidened = Probabilities(overall.mean, np.zeros_like(overall.mean))
    weights = np.full(articles, len(sizes) * copies / articles)
    model = clustered_share(np.tile(counted, (copies, 1)), np.tile(sizes, copies), LEVEL)
    found: dict[str, list[Estimate]] = defaultdict(list, model=[model])
    for seed in range(SAMPLES):
        if copies == 1:
            drawn = draw(tagged.articles["key"].tolist(), np.zeros(len(sizes), dtype=int), seed)[:articles]
        else:
            drawn = np.random.default_rng(seed).choice(len(sizes) * copies, articles, replace=False) % len(sizes)
        sample = (checked[drawn], predicted[drawn], sizes[drawn], weights)
        found["corrected"].append(corrected_share(*sample, overall, LEVEL))
        found["corrected_without_widening"].append(corrected_share(*sample, unwidened, LEVEL))
        found["sample_alone"].append(clustered_share(checked[drawn], sizes[drawn], LEVEL))
    labels, common = tagged.head.labels, truth > COMMON
    figures: dict[str, Any] = {"archive": len(sizes) * copies, "checked": articles}
    for method, estimates in found.items():
        low, high = (np.array([getattr(estimate, end) for estimate in estimates]) for end in ("low", "high"))
        coverage, width = ((low <= truth) & (truth <= high)).mean(0), (high - low).mean(0)
        error = np.sqrt(np.mean([(estimate.share - truth) ** 2 for estimate in estimates], 0))
        figures[method] = {
            "mean_error": round(error[common].mean(), 4),
            "least_coverage": round(coverage[common].min(), 4),
            "mean_coverage": round(coverage[common].mean(), 4),
            "mean_width": round(width[common].mean(), 4),
            "coverage": dict(zip(labels, coverage.round(3).tolist(), strict=True)),
            "width": dict(zip(labels, width.round(4).tolist(), strict=True)),
        }
    return figures | {
        "narrower": round(1 - figures["corrected"]["mean_width"] / figures["sample_alone"]["mean_width"], 3)
    }


def main() -> None:
    rows = [*news_articles("validation"), *news_articles("test")]
    tagged = tagged_articles(rows)
    entries = [labels for row in rows for labels in row["labels"]]
    known = np.array([labels is not None for labels in entries])
    gold = np.array([[label in (labels or ()) for label in tagged.head.labels] for labels in entries])
    shares = {
        name: dict(zip(tagged.head.labels, values[known].mean(0).round(4).tolist(), strict=True))
        for name, values in (("true_shares", gold), ("counted_shares", tagged.chosen))
    }
    designs = ((40, 1), (40, 100), (10, 100), (20, 100), (100, 100))
    trials = [trial(tagged, gold, known, articles, copies) for articles, copies in designs]
    settings = {
        "samples": SAMPLES,
        "level": LEVEL,
        "sentences": int(known.sum()),
        "summaries_cover_shares_above": COMMON,
    }
    save_results("shares_coverage", {**settings, **shares, "trials": trials})


if __name__ == "__main__":
    main()
