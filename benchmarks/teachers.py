"""Candidates for a teacher on NewsDiscourse's validation split, alone and as their mean. The test split is not read.

python benchmarks/teachers.py bundled runs/news_teacher/delta [--mean MODEL MODEL] [--without-headlines]

Figures of other candidates in results/teachers.json are kept.
"""

import argparse
from typing import Any

import torch
from news_text import news_articles
from results_file import save_results, saved_results
from seeded_rows import RUNS

from discourse_hf import DiscourseTagger
from discourse_hf.evaluation.scoring import score
from discourse_hf.training.distil.teacher import Teacher, label
from discourse_hf.training.reporting import public_name
from discourse_hf.training.start import trained_model

_TASK = "news_discourse"


def scores_of(names: list[str], rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Those of the mean of the models' probabilities."""
    teachers = [Teacher(trained_model(DiscourseTagger, name), RUNS / "teacher_labels") for name in names]
    model: Any = teachers[0].model
    gold = torch.cat([model.targets(row, _TASK)["labels"] for row in rows])
    mean = torch.stack([torch.cat([row[_TASK] for row in answers]) for answers in label(teachers, rows)]).mean(0)
    return score(mean, gold, model.config.task(_TASK))


def main(alone: list[str], together: list[str] | None, *, headless: bool) -> None:
    figures, rows = saved_results("teachers"), news_articles("validation")
    rows, suffix = ([{**row, "headline": ""} for row in rows], ", without headlines") if headless else (rows, "")
    for names in [*([together] if together else []), *([name] for name in alone)]:
        figures[" + ".join(map(public_name, names)) + suffix] = scores_of(names, rows)
    save_results("teachers", figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alone", nargs="*")
    parser.add_argument("--mean", nargs="+")
    parser.add_argument("--without-headlines", action="store_true")
    arguments = parser.parse_args()
    main(arguments.alone, arguments.mean, headless=arguments.without_headlines)
