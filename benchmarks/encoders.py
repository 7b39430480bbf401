"""Other encoders on the thirty editorials of own_corpus.py: each is trained, saved, loaded again and used to tag.

python benchmarks/encoders.py
"""

from itertools import product
from pathlib import Path
from typing import Any

from own_corpus import OPTIONS, TRAINING, train, write_table
from results_file import kept, save_results, summary
from seeded_rows import RUNS

from discourse_hf import load_tagger
from discourse_hf.evaluation.corpus_score import score_corpus

ENCODERS = (
    "sentence-transformers/all-mpnet-base-v2",
    "distilbert/distilbert-base-uncased",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)
# The recipe's `model` and `training`. The second pair was chosen on the multilingual encoder's validation score.
SETTINGS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "defaults": ({}, {}),
    "by_sentence": ({"context": "sentence"}, {"head_learning_rate": 5e-3}),
}
FOLDER = RUNS / "encoders"
TABLE = FOLDER / "own.csv"


def scores_of(encoder: str, settings: str, run: Path) -> dict[str, Any]:
    task = {"corpus": "table", "name": "own", "data_dir": str(TABLE), "options": OPTIONS}
    layout, rates = SETTINGS[settings]
    metrics = train(run, [task], {**TRAINING, **rates, "seed": 0}, encoder=encoder, model=layout)
    model = load_tagger(run / "model")
    test = score_corpus(model, model.predict, "table", data_dir=TABLE, split="test", task="own", options=OPTIONS)
    return {"validation": metrics["validation"]["own"], "test": test, "baselines": metrics["baselines"]["validation"]}


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_table(TABLE)
    figures = {}
    for encoder, settings in product(ENCODERS, SETTINGS):
        name = f"{encoder.partition('/')[2]}-{settings}"
        run = kept(FOLDER / f"{name}.json", scores_of, encoder, settings, FOLDER / name)
        figures[f"{encoder}, {settings}"] = summary([run])
    save_results("encoders", {**figures, "validation baselines": run["baselines"]})


if __name__ == "__main__":
    main()
