"""Write a benchmark's figures to results/, with the machine that they were measured on."""

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import torch

from discourse_hf.models.precision import has_native_bf16

RESULTS = Path(__file__).parent / "results"


def kept(path: Path, measure: Callable[..., Any], *arguments: Any) -> Any:
    """Return the result of `measure(*arguments)`, which is stored in `path` so that it is measured only once."""
    if not path.exists():
        path.write_text(json.dumps(measure(*arguments)), encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


def saved_results(name: str) -> dict[str, Any]:
    """Return the figures that `save_results` last wrote, for a table that is filled over several runs."""
    path = RESULTS / f"{name}.json"
    figures = json.loads(path.read_bytes()) if path.exists() else {}
    return {key: value for key, value in figures.items() if key != "machine"}


def summary(runs: list[dict[str, Any]], keys: tuple[str, ...] = ("micro_f1", "macro_f1")) -> dict[str, Any]:
    """Return the mean and the standard deviation of each score over the runs, for every split that has scores."""
    return {
        f"{split} {key}": _mean_and_deviation([run[split][key] for run in runs])
        for split in ("validation", "test")
        for key in keys
        if runs[0].get(split)
    }


def _mean_and_deviation(values: list[float]) -> dict[str, Any]:
    return {"mean": fmean(values), "sd": stdev(values) if len(values) > 1 else None, "values": values}


def save_results(name: str, figures: dict[str, Any]) -> None:
    """Write the figures and a description of this machine to results/NAME.json, and print them."""
    features = torch.cpu.get_capabilities()
    machine = {
        "cpu": features["cpu_name"],
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        "cpu_has_bf16": has_native_bf16(torch.device("cpu")),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        **{package: version(package) for package in ("torch", "transformers")},
    }
    text = json.dumps({**figures, "machine": machine}, indent=2)
    (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    print(text)
