"""What a coder is told about each label: its meaning and a made-up example."""

from collections.abc import Sequence
from pathlib import Path

from ..corpora.labelling.meanings import meanings_of
from ..evaluation.report.files import read_json
from ..models.task import Task

# All from one made-up story, under the headline "Flood closes Elm Bridge".
_ROLES = {
    "main_event": "Floodwater closed Elm Bridge on Tuesday morning.",
    "consequence": "The closure left hundreds of commuters stranded on the east bank.",
    "previous_event": "Three days of heavy rain had swollen the river over the weekend.",
    "current_context": "The bridge is the only crossing for twenty miles.",
    "historical_event": "An earlier bridge on the site was swept away in 1968.",
    "anecdotal_event": "One baker recalled rowing her loaves across at dawn.",
    "evaluation": '"This was entirely avoidable," the mayor said.',
    "expectation": "The bridge could stay shut until Friday.",
    "error": "Sign up for our morning newsletter.",
}
_EXAMPLES: dict[str, dict[str, str]] = {
    "news_discourse": _ROLES,
    "news_discourse_speech": {"not_speech": _ROLES["main_event"], "speech": _ROLES["evaluation"]},
    "webis_editorials": {
        "anecdote": "Last spring I waited four hours to cross that bridge.",
        "assumption": "The council has plainly stopped caring about the east bank.",
        "common_ground": "Rivers rise when it rains.",
        "statistics": "A survey found that 62 percent of residents cross it daily.",
        "testimony": "According to the county engineer, the piers are unsound.",
    },
    "vd1": {
        **_ROLES,
        "lede": "Nobody in town had ever seen the river so high.",
        "circumstances": _ROLES["current_context"],
        "verbal_reaction": '"We are watching the water," a spokesman said.',
        "explanation": "Paved fields upstream send rain into the river faster.",
        "secondary_event": "Meanwhile, a landslide blocked the coast road.",
    },
    "gum_rst": {},
    "gum_temporal": {},
    "kbp": {},
}


def corpus_with(labels: Sequence[str]) -> str | None:
    """The built-in corpus that has all these labels. Tagged output does not name its own."""
    return next((name for name in _EXAMPLES if len(meanings_of(_task_of(name, labels))) == len(labels)), None)


def _task_of(corpus: str, labels: Sequence[str]) -> Task:
    return Task(name=corpus, corpus=corpus, labels=list(labels))


def codebook(labels: Sequence[str], model: Path | None = None) -> list[tuple[str, str, str]]:
    """Each label, its meaning and its example; either may be empty. The folder `model` gives its own meanings."""
    task = _task_of(corpus_with(labels) or "", labels)
    if model is not None:
        fitting = [own for own in read_json(model / "config.json").get("tasks", []) if {*own["labels"]} == {*labels}]
        if not fitting:
            raise ValueError(f"{model} has no head with the labels {', '.join(labels)}. Name the model that tagged.")
        task = fitting[0]
    meanings, examples = meanings_of(task), _EXAMPLES.get(str(task.get("corpus")), {})
    return [(label, meanings.get(label, ""), examples.get(label, "")) for label in labels]
