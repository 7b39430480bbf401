"""Other encoders on the thirty editorials of own_corpus.py: each is trained, saved, loaded again and used to tag.

python benchmarks/encoders.py
"""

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
FOLDER = RUNS / "encoders"
TABLE = FOLDER / "own.csv"


def scores_of(encoder: str) -> dict[str, Any]:
    task = {"corpus": "table", "name": "own", "data_dir": str(TABLE), "options": OPTIONS}
    run = FOLDER / encoder
    validation = train(run, [task], {**TRAINING, "seed": 0}, encoder=encoder)["validation"]["own"]
    model = load_tagger(run / "model")
    test = score_corpus(model, model.predict, "table", data_dir=TABLE, split="test", task="own", options=OPTIONS)
    return {"validation": validation, "test": test}


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_table(TABLE)
    runs = {name: kept(FOLDER / f"{name.partition('/')[2]}.json", scores_of, name) for name in ENCODERS}
    save_results("encoders", {name: summary([run]) for name, run in runs.items()})


if __name__ == "__main__":
    main()
