import json

import yaml

from discourse_hf import MultitaskArguments, MultitaskTrainer
from discourse_hf.training.data import planned_data
from discourse_hf.training.planning import plan_recipe

from ..tiny import SETTINGS, make_documents, make_tagger


def unlabelled_documents():
    return [
        {**row, "copies": [{"sentences": [f"{word} {text}" for text in row["sentences"]]} for word in ("a", "vote")]}
        for row in make_documents(5, 3)
    ]


def make_trainer(encoder, folder, *, model=None, callbacks=None, weights=None, unlabelled=None, **arguments):
    """Twelve steps an epoch: eight for the primary task and four for the other."""
    defaults = {
        "num_train_epochs": 2,
        "per_device_train_batch_size": 2,
        "head_learning_rate": 0.01,
        "learning_rate": 1e-3,
        "disable_tqdm": True,
        "bf16": False,
        "use_cpu": True,
    }
    args = MultitaskArguments(
        output_dir=str(folder / "run"), **{"frozen_cache_dir": str(folder / "cache"), **defaults, **arguments}
    )
    return MultitaskTrainer(
        model or make_tagger(encoder),
        args,
        train_dataset={"role": make_documents(16), "topics": make_documents(7, 1, "topics")}
        | ({"raw": unlabelled} if unlabelled else {}),
        eval_dataset={
            "role": make_documents(5, 2),
            "topics": [{"sentences": ["the city", "people said", "a vote"], "labels": ["city", "said", []]}],
        },
        task_weights=weights or {"topics": 0.5},
        callbacks=callbacks,
    )


def write_recipe(encoder, folder, **training):
    for task in ("role", "topics"):
        splits = ["train", "train", "validation", "test"] if task == "role" else ["train"] * 4
        rows = [{**row, "split": splits[i % 4]} for i, row in enumerate(make_documents(24, task=task))]
        (folder / f"{task}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    recipe = {
        "encoder": str(encoder),
        "model": SETTINGS,
        "tasks": [
            {"corpus": "table", "name": "role", "data_dir": "role.jsonl"},
            {
                "corpus": "table",
                "name": "topics",
                "data_dir": "topics.jsonl",
                "weight": 0.5,
                "options": {"task_type": "multilabel"},
            },
        ],
        "training": {
            "output_dir": str(folder / "run"),
            "frozen_cache_dir": str(folder / "cache"),
            "num_train_epochs": 2,
            "per_device_train_batch_size": 2,
            "bf16": False,
            "keep_checkpoints": True,
            **training,
        },
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "recipe.yaml"


def planned(recipe):
    return plan_recipe(recipe, MultitaskArguments(**recipe.training))


def task_data(recipe):
    run = planned(recipe)
    return planned_data(run.corpora, run.plan)
