"""Score a finished run once on the test splits, record the scores, and add them to its cards.

python benchmarks/accuracy.py runs/news_multitask [runs of the same recipe with other seeds]
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from final_scores import scores_on_test
from results_file import save_results, summary

from discourse_hf import MultitaskArguments, MultitaskTrainer, load_corpus
from discourse_hf.evaluation.corpus_score import score_corpus
from discourse_hf.hub.model_card import render_model_card
from discourse_hf.models.configuration import DiscourseConfig
from discourse_hf.pretrained.cards import CARD_FILE, write_card
from discourse_hf.pretrained.loading import load_any_model


def scored(run: Path) -> tuple[DiscourseConfig, dict[str, Any]]:
    """Return the config of a run's model, and the run's metrics with the test scores added."""
    model = load_any_model(run / "model")
    primary = model.config.task(None)
    is_pairs = primary["type"] == "relation"
    layers = [task for task in model.config.tasks if is_pairs or task["corpus"].startswith(primary["corpus"])]
    with tempfile.TemporaryDirectory() as scratch:
        # The trainer scores through the frozen-layer cache, which all runs on the same encoder share.
        trainer = MultitaskTrainer(model, MultitaskArguments(output_dir=scratch, eval_strategy="no"))
        test = {task["name"]: scores_on_test(trainer, task) for task in layers}
        metrics = {**json.loads((run / "metrics.json").read_text(encoding="utf-8")), "test": test}
        if is_pairs:
            # This shows how the first head does in genres that it may never have seen.
            others = load_corpus("discogem")
            metrics["first_head_on_discogem"] = {
                split: trainer.score({primary["name"]: others[split]})[primary["name"]]
                for split in ("validation", "test")
            }
    if primary.get("subsenses"):
        found = score_corpus(
            model, model.predict, primary["corpus"], data_dir=None, split="test", task=None, options={}
        )
        metrics["test"][primary["name"]]["senses"] = found["senses"]
    return model.config, metrics


def main(runs: list[Path]) -> None:
    (config, metrics), *others = map(scored, runs)
    name, task, every = runs[0].name, config.task_names[0], [metrics, *(other for _, other in others)]
    for card in runs[0].glob(f"[!c]*/{CARD_FILE}"):  # The pattern leaves out the checkpoints' cards.
        write_card(render_model_card(config, metrics, name=name), card.parent)
    by_seed = {
        run["run"]["training"]["seed"]: {split: run[split][task] for split in ("validation", "test")} for run in every
    }
    save_results(name, metrics | ({"summary": summary(list(by_seed.values())), "seeds": by_seed} if others else {}))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
