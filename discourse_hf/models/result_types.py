"""This module gives the types of the results that the pipelines and `model.predict` return."""

from typing import TypedDict


class Labels(TypedDict, total=False):
    """What one head predicts for one sentence or pair.

    Attributes:
        label: The chosen label. A multilabel head has none.
        score: The probability of that label.
        labels: The chosen labels of a multilabel head.
        scores: The probability of every label.
    """

    label: str
    score: float
    labels: list[str]
    scores: dict[str, float]


class Prediction(Labels, total=False):
    """The result for one sentence or pair: the first head's labels, and the keys below where they apply.

    Attributes:
        text: The sentence.
        start: The offset at which the sentence starts in its document.
        end: The offset at which it ends.
        trained_on: True if the model has seen the document's labels.
        language: The document's language, if it is not the model's.
        sense: A pair's finer sense, if the head predicts those.
        tasks: The labels of the other heads that were asked for.
        embedding: The vector of the sentence or the pair, if it was asked for.
    """

    text: str
    start: int
    end: int
    trained_on: bool
    language: str
    sense: str | None
    tasks: dict[str, Labels]
    embedding: list[float]


class Part(TypedDict):
    """A connective or an argument. `text` joins its spans with a space, and its sentences are counted from 1."""

    text: str
    spans: list[list[int]]
    sentences: list[int]


class ParsedRelation(TypedDict):
    """One relation that the parser found. `score` is the probability that it exists and has this `label`."""

    type: str
    label: str
    sense: str
    score: float
    connective: Part
    arg1: Part
    arg2: Part
