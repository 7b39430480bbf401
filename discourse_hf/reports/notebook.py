"""This module shows tagged articles in colour in a notebook."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..models.errors import UserError
from ..models.result_types import Labels, Prediction
from ..results.frames import as_articles, text_of
from ..results.meanings import corpus_with
from .pages import render
from .tagged_page import NONE_APPLIES, UNLABELLED, chosen_labels, label_colours


@dataclass(frozen=True, repr=False)
class View:
    """Tagged articles as HTML for a notebook. It has no script, and styles nothing outside itself."""

    html: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return "<tagged articles in colour: display this in a notebook, or use its .html>"


def show(
    results: Iterable[object], articles: Iterable[object] | None = None, *, task: str | None = None, limit: int = 20
) -> View:
    """Display a tagger's results in a notebook, with each sentence in its label's colour.

    ```python
    show(model.predict(articles), articles)
    ```

    Args:
        results: A tagger's results, or the parsed lines of the JSON Lines that `tag` writes.
        articles: What was tagged, from which the ids and headlines are taken.
        task: One of several heads in the results. By default it is the first.
        limit: The largest number of articles to show.
    """
    if limit < 1:
        raise UserError(f"limit is {limit}; it must be 1 or more.")
    found = list(as_articles(results, articles))
    shown, labels = [], dict[str, None]()
    for article in found[:limit]:
        sentences = []
        for sentence in article["sentences"]:
            result = _task_result(sentence, task)
            chosen = chosen_labels(result)
            # Without scores, the only known labels are those that were given.
            labels |= dict.fromkeys(result.get("scores") or [label for label, _ in chosen])
            sentences.append((text_of(sentence["text"]), chosen))
        shown.append((text_of(article["id"]), text_of(article["headline"]), sentences))
    colours = label_colours(label for label in labels if label not in (NONE_APPLIES, UNLABELLED))
    return View(render("notebook", articles=shown, colours=colours, total=len(found)))


def _task_result(sentence: Prediction, task: str | None) -> Labels:
    """Return the prediction of the head named `task` for a sentence."""
    further = sentence.get("tasks", {})
    if task is not None and task not in further and task != corpus_with(list(sentence.get("scores") or ())):
        others = f" The others are {', '.join(further)}." if further else ""
        raise UserError(f"the results have no further task {task!r}. Leave out task for the first one.{others}")
    return sentence if task is None else further.get(task, sentence)
