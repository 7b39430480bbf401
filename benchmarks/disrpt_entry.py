"""Trains `disrpt.yaml` on SciDTB and STAC, and scores each with the shared task's own scorer.

    python benchmarks/disrpt_entry.py SCIDTB STAC --scorer disrpt_eval_2024.py --mapping mapping_disrpt25.json

SCIDTB and STAC are folders of `.rels` files. The scorer and the mapping come with the 2025 task's repository. A corpus
of an earlier year is first given the columns and the labels of 2025. An interrupted training is resumed.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from results_file import save_results

from discourse_hf import RelationClassifier
from discourse_hf.cli.relate import relate
from discourse_hf.evaluation.corpus_score import score_corpus
from discourse_hf.reading.rels_files import BLANK, LABEL_COLUMNS, read_rels, rels_lines
from discourse_hf.reading.sources import list_files
from discourse_hf.training.recipe import parse_recipe
from discourse_hf.training.recipe_file import read_raw_recipe
from discourse_hf.training.run import run_recipe

RECIPE = Path(__file__).parents[1] / "examples" / "recipes" / "disrpt.yaml"
RUN = Path("runs", "disrpt")
DATA = Path("runs", "disrpt_data")
COLUMNS = [
    *("doc", "unit1_toks", "unit2_toks", "unit1_txt", "unit2_txt", "u1_raw", "u2_raw", "s1_toks", "s2_toks"),
    *("unit1_sent", "unit2_sent", "dir", "rel_type", *LABEL_COLUMNS),
]


def write_rels(path: Path, rows: list[dict[str, str]]) -> Path:
    """Write rows as a `.rels` file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [rels_lines(cells, with_header=number == 0) for number, cells in enumerate(rows)]
    path.write_text("".join(lines), encoding="utf-8")
    return path


def as_in_2025(cells: dict[str, str], mapping: dict[str, str]) -> dict[str, str]:
    """Return a row with the columns and the label that the 2025 task would give it."""
    if "rel_type" in cells:
        return cells
    added = {"u1_raw": cells["unit1_txt"], "u2_raw": cells["unit2_txt"], "rel_type": "none"}
    whole = cells | added | {"label": mapping[cells["label"].lower()]}
    return {column: whole[column] for column in COLUMNS}


def converted(corpus: Path, mapping: dict[str, str]) -> Path:
    """Copy a corpus in the form of 2025, and return the copy's folder."""
    for file in list_files(corpus):
        if file.suffix == ".rels":
            write_rels(DATA / corpus.name / file.path.name, [as_in_2025(row.cells, mapping) for row in read_rels(file)])
    return DATA / corpus.name


def official_accuracy(gold: Path, scorer: Path) -> float:
    """Give `relate` the file without its labels, and return the scorer's accuracy for what it writes."""
    (file,) = list_files(gold)
    rows = [{key: cell for key, cell in row.cells.items() if key not in LABEL_COLUMNS} for row in read_rels(file)]
    predicted = RUN / "predicted" / gold.name
    relate([str(write_rels(RUN / "unlabelled" / gold.name, rows))], str(RUN / "model"), predicted, overwrite=True)
    assert f"\t{BLANK}\n" not in predicted.read_text(encoding="utf-8"), "a row has no prediction"
    command = [sys.executable, str(scorer), "-t", "R", "-g", str(gold), "-p", str(predicted)]
    report = json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
    return float(report["labels_accuracy"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--scorer", type=Path, required=True)
    parser.add_argument("--mapping", type=Path, required=True)
    args = parser.parse_args()
    mapping = json.loads(args.mapping.read_text(encoding="utf-8"))
    folders = [converted(corpus, mapping) for corpus in args.corpora]
    if not (RUN / "metrics.json").exists():
        recipe = read_raw_recipe(RECIPE, ["--output_dir", str(RUN), "--resume_from_checkpoint"])
        recipe["tasks"][0]["data_dir"] = list(map(str, folders))
        run_recipe(parse_recipe(recipe, name=RUN.name))

    model = RelationClassifier.from_pretrained(RUN / "model")
    results: dict[str, dict[str, object]] = {}
    for folder in folders:
        scores = {
            split: score_corpus(model, model.predict, "disrpt", data_dir=folder, split=split, task=None, options={})
            for split in ("validation", "test")
        }
        results[folder.name] = {split: found["shared_task"] for split, found in scores.items()}
        results[folder.name]["test_without_copies"] = {key: scores["test"][key] for key in ("micro_f1", "left_out")}
        results[folder.name]["test_by_the_scorer"] = official_accuracy(next(folder.glob("*_test.rels")), args.scorer)
    save_results("disrpt", results)


if __name__ == "__main__":
    main()
