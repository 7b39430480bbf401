"""About 550 labelled sentences from each of eleven corpora, given to `train` as a user's own table.

    python benchmarks/few_labels.py [--rows default frozen] [--corpora disapere] [--draws 0 1 2] [--splits validation]

A run sees only its draw. Each is recorded as it ends and is never repeated, so the table can be filled in parts.
"""

import argparse
import json
import random
import re
import tempfile
import time
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import torch
from few_label_peers import PEERS
from filelock import FileLock
from results_file import save_results, saved_results
from transformers import set_seed

from discourse_hf import load_tagger
from discourse_hf.corpora.catalogue import open_corpus
from discourse_hf.corpora.schema import label_names, named_rows
from discourse_hf.evaluation.scoring import score
from discourse_hf.models.collator import label_tensor
from discourse_hf.models.losses import label_cells
from discourse_hf.models.task import Task
from discourse_hf.training.recipe import parse_recipe
from discourse_hf.training.run import run_recipe
from discourse_hf.training.starts import ENGLISH_SMALL, MULTILINGUAL_SMALL

TRAINED, SCORED = 550, 1300
CORPORA: dict[str, dict[str, Any]] = {
    "csabstruct": {},
    "nicta_piboso": {},
    "disapere": {},
    "biorc800": {},
    "legal_roles": {"fold": 0},
    "polnear": {},
    "news_discourse": {},
    "webis_editorials": {},
    **{f"lex_rosetta_{language}": {"language": language} for language in ("cs", "fr", "de")},
}
# Each row's recipe, but for the user's own task.
RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "minilm": {"encoder": ENGLISH_SMALL},
    "roberta": {"encoder": "FacebookAI/roberta-base"},
    "mpnet": {"encoder": "sentence-transformers/all-mpnet-base-v2"},
    "distilbert": {"encoder": "distilbert/distilbert-base-uncased"},
    "multilingual": {"encoder": MULTILINGUAL_SMALL},
    "small": {"start_from": "small"},
    # The first stage of the general model, which has seen neither CSAbstruct nor DISAPERE.
    "general_unseen": {"start_from": "runs/general_first/model"},
    "beside_biorc800": {"encoder": ENGLISH_SMALL, "tasks": [{"corpus": "biorc800"}]},
}


def first_sentences(rows: list[Any], count: int, seed: int) -> list[Any]:
    """Return whole documents in a seeded order, up to the number of sentences that is nearest to `count`."""
    chosen = []
    for row in random.Random(seed).sample(rows, len(rows)):
        if count > len(row["sentences"]) / 2:
            chosen.append(row)
            count -= len(row["sentences"])
    return chosen


@cache
def opened(name: str) -> tuple[Task, dict[str, list[Any]]]:
    corpus = open_corpus(re.sub(r"_(cs|fr|de)$", "", name), **CORPORA[name])
    labels = label_names(corpus.splits["train"])
    task = Task(name="own", labels=labels, type=corpus.task_type, thresholds=[0.5] * len(labels))
    return task, {split: named_rows(rows) for split, rows in corpus.splits.items()}


def trained_tagger(recipe: dict[str, Any], task: Task, rows: list[Any], seed: int) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        keys, table = ("id", "headline", "sentences", "labels"), Path(scratch, "own.jsonl")
        table.write_text("\n".join(json.dumps({key: row[key] for key in keys}) for row in rows), encoding="utf-8")
        options = {"task_type": task["type"], "labels": task["labels"]}
        own = {"corpus": "table", "name": "own", "data_dir": str(table), "options": options}
        training = {"seed": seed, "output_dir": f"{scratch}/run", "save_strategy": "no", "disable_tqdm": True}
        raw = {**recipe, "tasks": [own, *recipe.get("tasks", [])], "training": training, "hold_out_run": False}
        run_recipe(parse_recipe(raw, name="own"))
        return load_tagger(f"{scratch}/run/model")


def measured(row: str, corpus: str, draw: int, splits: list[str]) -> dict[str, Any]:
    task, data = opened(corpus)
    train = first_sentences(data["train"], TRAINED, draw)
    scored = {split: first_sentences(data[split], SCORED, 0) for split in splits}
    every = [document for rows in scored.values() for document in rows]
    started = time.monotonic()
    set_seed(draw)
    if row in PEERS:
        targets = label_cells(torch.cat([label_tensor(document, task) for document in train]), len(task["labels"]))
        encoder = MULTILINGUAL_SMALL if "language" in CORPORA[corpus] else ENGLISH_SMALL
        is_multilabel = task["type"] == "multilabel"
        found = PEERS[row](train, targets.numpy(), every, multilabel=is_multilabel, encoder=encoder).tolist()
        figures: dict[str, Any] = {}
    else:
        model = trained_tagger(RECIPES[row], task, train, draw)
        figures = {"seconds": round(time.monotonic() - started), "threads": torch.get_num_threads()}
        task = model.config.task(None)
        found = [list(sentence["scores"].values()) for document in model.predict(every) for sentence in document]
    gold = {split: torch.cat([label_tensor(document, task) for document in rows]) for split, rows in scored.items()}
    parts = torch.tensor(found).split(list(map(len, gold.values())))
    for (split, truth), probabilities in zip(gold.items(), parts, strict=True):
        scores = score(probabilities, truth, task)
        missed = [label for label, result in scores["per_class"].items() if result["support"] and not result["f1"]]
        figures[split] = [round(100 * scores[key], 1) for key in ("micro_f1", "macro_f1")]
        figures[f"{split} classes never found"] = len(missed)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=[*RECIPES, *PEERS], default=["default", *PEERS])
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--draws", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--splits", nargs="+", choices=["validation", "test"], default=["test"])
    args = parser.parse_args()
    for row, corpus, draw in product(args.rows, args.corpora, args.draws):
        key = f"{row}, {corpus}, {draw}"
        if missing := [split for split in args.splits if split not in saved_results("few_labels").get(key, {})]:
            figures = measured(row, corpus, draw, missing)
            with FileLock(Path(tempfile.gettempdir(), "few_labels.lock")):
                results = saved_results("few_labels")
                results[key] = results.get(key, {}) | figures
                save_results("few_labels", dict(sorted(results.items())))


if __name__ == "__main__":
    main()
