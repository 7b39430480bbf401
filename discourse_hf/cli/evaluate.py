"""`discourse-hf evaluate`."""

import json
from functools import partial
from typing import Annotated, Any

import typer

from .corpus import AsJson, DataDir, Options, parse_options
from .model_options import Device, Fast, Model, Precision
from .tables import percent, print_table


def evaluate(
    corpus: Annotated[str, typer.Option(help="The corpus, such as news_discourse.")],
    model: Model = None,
    data_dir: DataDir = None,
    split: Annotated[str, typer.Option(help="train, validation or test.")] = "test",
    task: Annotated[
        str | None, typer.Option(help="The head to score. Default: the one trained on this corpus.")
    ] = None,
    option: Options = None,
    as_json: AsJson = False,
    fast: Fast = False,
    precision: Precision = "auto",
    device: Device = None,
) -> None:
    """Score a model on a corpus."""
    from ..corpora.loading import BUILDERS, check_corpus
    from ..evaluation.corpus_score import score_corpus
    from ..inference.runtime import open_predictor, open_relation_classifier

    options = parse_options(option)
    check_corpus(corpus, options)
    predict: Any
    if BUILDERS[corpus].schema == "documents":
        predict = open_predictor(model, fast=fast, precision=precision, device=device)
        loaded = predict.model
    elif fast:
        raise ValueError("--fast is for taggers. Leave it out.")
    else:
        loaded = open_relation_classifier(model, device=device)
        predict = partial(loaded.predict, precision=precision)
    scores = score_corpus(loaded, predict, corpus, data_dir=data_dir, split=split, task=task, options=options)
    if as_json:
        print(json.dumps(scores))
        return
    keys = ("precision", "recall", "f1")
    rows = [(label, *(percent(row[key]) for key in keys), row["support"]) for label, row in scores["per_class"].items()]
    totals = [
        (key.replace("_f1", "").replace("_", " "), "", "", percent(scores[key]), "") for key in scores if "f1" in key
    ]
    print_table([(f"{corpus}, {split}", "precision", "recall", "F1", "support"), *rows, *totals])
    for name, (low, high) in scores.get("intervals", {}).items():
        print(f"{name.replace('_f1', ' F1')} {percent(scores[name])}, 95% interval {percent(low)} to {percent(high)}")
