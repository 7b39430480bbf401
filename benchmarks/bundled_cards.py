"""Finish the bundled models: tune their thresholds on validation, record those heads' scores, and write their cards.

    python benchmarks/bundled_cards.py [--refit | --cards-only] [MODEL...]

--refit first trains every head but the first on its annotated corpus alone, and changes no other weight. It is done
once for each news tagger, since distillation leaves those heads weak. --cards-only writes the cards from the scores in
results/, and changes nothing else.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import torch
from results_file import RESULTS, saved_results

from discourse_hf import (
    DiscourseParser,
    DiscourseTagger,
    MultitaskArguments,
    MultitaskTrainer,
    RelationClassifier,
    load_corpus,
)
from discourse_hf.evaluation.scoring import best_thresholds
from discourse_hf.hub.model_card import render_model_card
from discourse_hf.pretrained.cards import write_card
from discourse_hf.pretrained.compact import read_tensors, save_tensors

# Each model's name, and that of the run which made it.
_RUNS = {"tagger": "news_bundled", "small": "news_small_fast", "multilingual": "news_multilingual"}
_RUNS |= {"general": "general", "relations": "relations_bundled", "parser": "parser_bundled"}
_CLASSES = {"relations": RelationClassifier, "parser": DiscourseParser}
_REFIT: dict[str, Any] = {"heads_only": True, "calibrate": True, "seed": 0}
_REFIT |= {"head_learning_rate": 3e-3, "per_device_train_batch_size": 8, "num_train_epochs": 4}


def refit(trainer: MultitaskTrainer, folder: Path) -> None:
    """Train the heads, and put them into the stored weights."""
    trainer.train()
    (path,) = folder.glob("*.safetensors")
    tensors, metadata = read_tensors(path)
    heads = {name: weight.to(tensors[name].dtype) for name, weight in trainer.model.heads.named_parameters("heads")}
    trainer.model.load_state_dict(heads, strict=False)
    save_tensors(tensors | heads, path, metadata)


def finish(name: str, scratch: str, *, refits: bool) -> None:
    """Tune a model's thresholds, and record the scores of the heads that have changed."""
    kind = _CLASSES.get(name, DiscourseTagger)
    model, folder, results = kind.from_pretrained(name), Path(kind.located(name)), RESULTS / f"{_RUNS[name]}.json"
    metrics, stored = (json.loads(path.read_bytes()) for path in (results, folder / "config.json"))
    multilabel = [task for task in model.config.tasks if task["type"] == "multilabel"]
    chosen = model.config.tasks[1:] if refits else multilabel
    corpora = {task["name"]: load_corpus(task["corpus"], **task["options"]) for task in chosen}
    train, validation = ({head: splits[split] for head, splits in corpora.items()} for split in ("train", "validation"))
    settings: Any = {"output_dir": scratch, "eval_strategy": "no", "save_strategy": "no"}
    if refits:
        # With no layer to train, the whole encoder is cached.
        model.config.trainable_layers, model.config.token_dropout = 0, 0
        arguments = MultitaskArguments(**settings, **_REFIT)
        refit(trainer := MultitaskTrainer(model, arguments, train_dataset=train, eval_dataset=validation), folder)
    else:
        trainer = MultitaskTrainer(model, MultitaskArguments(**settings, bf16=False))
    for task in multilabel:
        found = trainer.predict({task["name"]: validation[task["name"]]})
        task["thresholds"] = best_thresholds(*(torch.from_numpy(side[task["name"]]) for side in found[:2]))
    for head, splits in corpora.items():
        for split in (split for split in ("validation", "test") if head in metrics[split]):
            metrics[split] |= trainer.score({head: splits[split]})
    for path, content in ((results, metrics), (folder / "config.json", stored | {"tasks": model.config.tasks})):
        path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def write_bundled_card(name: str) -> None:
    """Write a model's card from its recorded run, under the name by which users load it."""
    kind = _CLASSES.get(name, DiscourseTagger)
    folder = Path(kind.located(name))
    config = kind.config_class.from_pretrained(folder)
    metrics = json.loads((RESULTS / f"{_RUNS[name]}.json").read_bytes())
    if name == "parser":
        # parser_accuracy.py records these.
        for split in ("validation", "test"):
            if scores := saved_results("parser").get(f"{split} without the classifier"):
                metrics[split] = {config.task_names[0]: scores}
    metrics["run"]["bundled"] = True
    write_card(render_model_card(config, metrics, name="default" if name == "tagger" else name), folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(_RUNS))
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--refit", action="store_true")
    mode.add_argument("--cards-only", action="store_true")
    args = parser.parse_args()
    for name in args.models:
        if not args.cards_only and name != "parser":
            with tempfile.TemporaryDirectory() as scratch:
                finish(name, scratch, refits=args.refit)
        write_bundled_card(name)
