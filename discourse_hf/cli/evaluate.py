"""This module defines the command `discourse-hf evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..models.errors import UserError
from ..results.guard import check_output
from .corpus import AsJson, DataDir, Options, parse_options
from .options import Device, Fast, Model, Precision
from .parse import evaluate_parser
from .tables import counted, percent, print_classes


def evaluate(
    corpus: Annotated[str | None, typer.Option(help="The corpus to score on, such as news_discourse.")] = None,
    model: Model = None,
    data_dir: DataDir = None,
    checked: Annotated[
        Path | None, typer.Option(help="Score on a sample that a person has checked, in place of a corpus.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(help="The split to score on: train, validation or test. Default: test, or the only split."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            help="The head to score. Default: the head that was trained on this corpus, or that has its labels."
        ),
    ] = None,
    option: Options = None,
    as_json: AsJson = False,
    fast: Fast = False,
    precision: Precision = "auto",
    device: Device = None,
    predictions: Annotated[
        Path | None,
        typer.Option(help="A new .rels file for the DISRPT scorer. This needs --option shared_task=true."),
    ] = None,
) -> None:
    """Score a model on a corpus, or on a checked sample. Texts that the model has learnt are left out."""
    if (corpus is None) == (checked is None) or (checked and data_dir):
        raise UserError("say what to score on: either --corpus NAME, perhaps with --data-dir, or --checked FILE.")
    if predictions:
        check_output(predictions, overwrite=None, option="--predictions")
    from ..corpora.catalogue import BUILDERS, check_corpus
    from ..evaluation.corpus_score import CHECKED, score_corpus
    from ..inference.runtime import load_for_predicting, make_predictor, open_predictor
    from ..models.pairs import PairPredictor
    from ..models.prediction import DocumentPredictor
    from ..pretrained.loading import RelationClassifier

    corpus, data_dir, options = corpus or CHECKED, checked or data_dir, parse_options(option)
    check_corpus(corpus, options)
    schema = BUILDERS[corpus].schema
    if schema == "parses":
        if predictions:
            raise UserError("--predictions writes a DISRPT file, and is not for the parser. Leave it out.")
        evaluate_parser(
            corpus, model, data_dir, split, task, as_json=as_json, precision=precision, device=device, fast=fast
        )
        return
    predictor: DocumentPredictor | PairPredictor
    if schema == "documents":
        predictor = open_predictor(model, fast=fast, precision=precision, device=device)
    else:
        classifier = load_for_predicting(RelationClassifier, model, fast=fast, precision=precision, device=device)
        predictor = make_predictor(PairPredictor, classifier, fast=fast, precision=precision)
    scores = score_corpus(
        predictor.model,
        predictor,
        corpus,
        data_dir=data_dir,
        split=split,
        task=task,
        options=options,
        predictions=predictions,
    )
    if as_json:
        print(json.dumps(scores))
        return
    print_classes(f"{corpus}, {scores['task'] if corpus == CHECKED else scores['split']}", scores, schema)
    if left_out := scores["left_out"]:
        unit = "document" if schema == "documents" else "pair"
        print(f"left out: {counted(left_out, unit)} that the model has learnt, or that the training split has too")
    finer = {"second-level senses": scores.get("senses"), "senses with their direction": scores.get("directed_senses")}
    for name, senses in finer.items():
        if senses:
            figures = f"accuracy {percent(senses['accuracy'])}, macro F1 {percent(senses['macro_f1'])}"
            print(f"{name} of {counted(senses['pairs'], 'pair')}: {figures}")
    if shared := scores.get("shared_task"):
        rows_counted = f"{counted(shared['rows'], 'row')}, {shared['without_prediction']:,} of them without text"
        print(f"shared task: accuracy {100 * shared['accuracy']:.2f} over {rows_counted}")
