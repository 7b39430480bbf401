"""Score a finished run once on the NewsDiscourse test split, and record it with its card.

python benchmarks/accuracy.py runs/news_multitask
"""

import json
import sys
import tempfile
from pathlib import Path

from results_file import save_results

from discourse_hf import MultitaskArguments, MultitaskTrainer, load_corpus, load_tagger
from discourse_hf.hub.model_card import render_model_card

CARDS = Path(__file__).parent.parent / "model_cards"


def main(run: Path) -> None:
    model = load_tagger(run / "model")
    news = [task for task in model.config.tasks if task["corpus"].startswith("news_discourse")]
    with tempfile.TemporaryDirectory() as scratch:
        # The trainer scores through the frozen-layer cache, which runs on one encoder share.
        trainer = MultitaskTrainer(model, MultitaskArguments(output_dir=scratch, eval_strategy="no"))
        test = trainer.score({task["name"]: load_corpus(task["corpus"])["test"] for task in news})
    metrics = {"test": test, **json.loads((run / "metrics.json").read_text(encoding="utf-8"))}
    save_results(run.name, metrics)
    (CARDS / f"{run.name}.md").write_text(render_model_card(model.config, metrics, name=run.name), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
