"""This module shows tagged articles in colour in a notebook."""

from dataclasses import dataclass

from ..models.errors import UserError
from ..results.frames import as_articles, text_of
from ..results.label_columns import Result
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


def show(results: object, articles: object = None, *, task: str | None = None, limit: int = 20) -> View:
    """Display the first `limit` of a tagger's results in a notebook, with each sentence in its label's colour.

        show(model.predict(articles), articles)

    `articles` is what was tagged, for the ids and headlines. `task` names one of several heads in the results.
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


def _task_result(sentence: Result, task: str | None) -> Result:
    """Return the prediction of the head named `task` for a sentence."""
    further = sentence.get("tasks", {})
    if task is not None and task not in further and task != corpus_with(list(sentence.get("scores") or ())):
        others = f" The others are {', '.join(further)}." if further else ""
        raise UserError(f"the results have no further task {task!r}. Leave out task for the first one.{others}")
    return further.get(task, sentence)
