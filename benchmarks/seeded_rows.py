"""Run the rows of a table of models over several seeds, and compare each row with its baseline."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

from results_file import kept, save_results, saved_results, summary

from discourse_hf.evaluation.bootstrap import paired_bootstrap

RUNS = Path("runs")
RECIPES = Path(__file__).parent / "recipes"
EXAMPLE_RECIPES = Path(__file__).parent.parent / "examples" / "recipes"


def figures_of(runs: dict[str, Any], baselines: dict[str, Any] | None) -> dict[str, Any]:
    """Summarise one row's runs, and compare them with its baseline's. Both arguments hold the runs by seed."""
    figures = {"seeds": list(runs), **summary(list(runs.values()))}
    if by_class := [run["test"]["per_class"] for run in runs.values() if "test" in run]:
        figures["test f1 by class"] = {label: fmean(run[label]["f1"] for run in by_class) for label in by_class[0]}
        if baselines:
            ours, theirs = ([run["test"]["by_document"] for run in side.values()] for side in (runs, baselines))
            figures["test difference"] = paired_bootstrap(ours, theirs, list(by_class[0]))
    return figures


def run_rows(runs_in: Path, against: dict[str, str | None], scores_of: Callable[[str, int], Any], usage: str) -> None:
    """Run the rows of a table, and save its figures.

    The folder `runs_in` keeps each run's scores, and its name is the table's. `against` names each row's baseline.
    The command line chooses the rows and the seeds to run. A row without runs keeps the figures it has in results/.
    """
    parser = argparse.ArgumentParser(description=usage)
    parser.add_argument("--rows", nargs="*", choices=against, default=list(against))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args, runs = parser.parse_args(), {}
    for name in against:
        (folder := runs_in / name).mkdir(parents=True, exist_ok=True)
        for seed in args.seeds if name in args.rows else ():
            kept(folder / f"{seed}.json", scores_of, name, seed)
        runs[name] = {path.stem: json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))}
    figures = saved_results(runs_in.name)
    for name, base in against.items():
        if runs[name]:
            figures[name] = {"against": base, **figures_of(runs[name], runs[base] if base else None)}
    save_results(runs_in.name, {name: figures[name] for name in against if name in figures})
