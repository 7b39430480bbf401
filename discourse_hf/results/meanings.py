"""This module says what the labels of the built-in corpora mean, for model cards, legends and coders.

The examples are made up.
"""

from collections.abc import Sequence
from pathlib import Path

from .._runtime.files import read_record
from ..models.errors import UserError
from ..models.task import Task
from .codebook import Codebook

_ROLES = {
    "main_event": "the event that the article is about",
    "consequence": "something that the main event brought about",
    "previous_event": "a specific recent event that led up to the main event",
    "current_context": "the general circumstances around the main event",
    "historical_event": "an event from months or years earlier",
    "anecdotal_event": "a personal story or an illustration that is hard to verify",
    "evaluation": "an opinion or a reaction",
    "expectation": "a forecast, a plan or a possible outcome",
    "error": "not part of the article, such as a caption or a byline",
}
_SPEECH = {"not_speech": "the reporter's own words", "speech": "a quotation, direct or reported"}
_ARGUMENTS = {
    "anecdote": "an experience, example or event given as evidence",
    "assumption": "the author's claim or judgement, in need of support",
    "common_ground": "something that nearly everyone accepts",
    "statistics": "figures or the findings of a study given as evidence",
    "testimony": "a statement by an expert, an authority or a witness",
}
_ATTRIBUTION = {"not_attributed": "the reporter's own statement", "attributed": "what a source said, thought or felt"}
_ABSTRACTS = {
    "background": "what was known, or why the subject matters",
    "objective": "what the work sets out to do",
    **dict.fromkeys(("method", "methods"), "how the work was done"),
    **dict.fromkeys(("result", "results"), "what was found"),
    "conclusions": "what the findings mean",
    "population": "who or what was studied",
    "intervention": "the treatment that was given",
    "outcome": "what was measured or found",
    "study_design": "the kind of study",
    "other": "none of the other roles",
}
_REVIEWS = {
    "evaluative": "a judgement of the paper",
    "request": "a question, or a change that is asked for",
    "fact": "a statement that can be checked",
    "structuring": "a heading, a summary or a quotation",
    "social": "thanks or another courtesy",
}
_JUDGMENTS = {
    "facts": "the events that led to the case",
    "ruling_by_lower_court": "what an earlier court decided in this case",
    "argument": "what a party contends",
    "statute": "a law that is cited",
    "precedent": "an earlier case that is cited",
    "ratio_of_the_decision": "the court's reasoning",
    "ruling_by_present_court": "what this court decides",
}
_VAN_DIJK = {
    **_ROLES,
    "lede": "an opening that draws the reader in",
    "circumstances": _ROLES["current_context"],
    "verbal_reaction": "a source's comment with no other role",
    "explanation": "an account of why events happen",
    "secondary_event": "an event in parallel with the main one",
}
_RST = {
    "attribution": "who said or thought something",
    "background": "the setting that a statement needs",
    "cause": "a cause or its result",
    "comparison": "a likeness or a preference",
    "condition": "what something depends on",
    "contrast": "an opposition or a concession",
    "elaboration": "more detail",
    "enablement": "a purpose",
    "evaluation": "a judgement or an interpretation",
    "explanation": "evidence or a reason",
    "joint": "an item in a list, or an alternative",
    "manner_means": "how something is done",
    "summary": "a summary or a restatement",
    "temporal": "an order in time",
    "topic_change": "a move to another subject",
    "topic_comment": "a question or a problem, and its answer",
}
_TEMPORAL = {
    "temporal": "any relation in time",
    "asynchronous": "one event follows the other",
    "precedence": "the first argument's event comes first",
    "succession": "the second argument's event comes first",
    "synchrony": "the events overlap",
}
_EVENTS = {
    "actual_event": "an event that did happen",
    "generic_event": "a kind of event, or a habitual one",
    "event_mention": "any event",
    "other": "a future, hypothetical or negated event",
}
_SENSES = {
    "comparison": "the spans contrast, or one concedes something",
    "contingency": "one span is a cause, a purpose or a condition of the other",
    "expansion": "one span continues, restates or details the other",
    "temporal": "the spans' events are ordered or overlap in time",
}
_NEIGHBOURS = {
    **_SENSES,
    "question_answer": "the second sentence answers the question in the first",
    "entity": "the sentences only share a person or a thing",
    "none": "nothing joins the two sentences directly",
}
# The finer senses of the PDTB, by their last part. Those of the third level say which way the relation points.
_FINER_SENSES = {
    "concession": "one span denies what the other leads one to expect",
    "contrast": "the spans differ in some respect",
    "similarity": "the spans are alike in some respect",
    "cause": "one span gives the reason for the other",
    "cause+belief": "one span gives evidence for believing the other",
    "cause+speechact": "one span gives the reason for saying or asking the other",
    "pragmatic-cause": "one span gives evidence for believing the other",
    "concession+speechact": "one span denies what saying the other leads one to expect",
    "condition": "one span holds if the other does",
    "condition+speechact": "one span is said or asked in case the other holds",
    "negative-condition": "one span holds unless the other does",
    "purpose": "one span is the goal of the other",
    "conjunction": "the second span adds a further point on the same subject",
    "list": "the spans are items of one list",
    **dict.fromkeys(("disjunction", "alternative"), "the spans are alternatives"),
    "equivalence": "the spans say the same in other words",
    "restatement": "the second span says the same again, in more or less detail",
    "exception": "one span gives an exception to the other",
    "instantiation": "one span is an example of the other",
    "level-of-detail": "one span describes the same thing as the other in more detail",
    "manner": "one span says how the other is done",
    "substitution": "one span holds instead of the other",
    "asynchronous": "one span's event happens before the other's",
    **dict.fromkeys(("synchronous", "synchrony"), "the spans' events happen at the same time"),
    "reason": "the second span is the reason for the first",
    "result": "the second span is the result of the first",
    "precedence": "the first span's event happens first",
    "succession": "the second span's event happens first",
}
# What `arg1-as-goal` or `arg2-as-goal` says of that span.
_ARGUMENT_ROLES = {
    "denier": "denies what the other leads one to expect",
    "cond": "is the condition of the other",
    "negcond": "is the condition under which the other does not hold",
    "goal": "is the goal of the other",
    **dict.fromkeys(("excpt", "except"), "is the exception to the other"),
    "instance": "is an example of the other",
    "detail": "describes the other in more detail",
    "manner": "says how the other is done",
    "subst": "holds instead of the other",
}
_FINER_SENSES |= {
    f"{argument}-as-{role}": f"the {place} span {meaning}"
    for argument, place in (("arg1", "first"), ("arg2", "second"))
    for role, meaning in _ARGUMENT_ROLES.items()
}
_BY_CORPUS = {
    "news_discourse": _ROLES,
    "news_discourse_speech": _SPEECH,
    "webis_editorials": _ARGUMENTS,
    "polnear": _ATTRIBUTION,
    **dict.fromkeys(("csabstruct", "biorc800", "nicta_piboso"), _ABSTRACTS),
    "disapere": _REVIEWS,
    "legal_roles": _JUDGMENTS,
    **dict.fromkeys(("vd1", "vd3"), _VAN_DIJK),
    **dict.fromkeys(("gum_rst", "rst_dt", "rst"), _RST),
    **dict.fromkeys(("gum_temporal", "pdtb_temporal"), _TEMPORAL),
    **dict.fromkeys(("kbp", "casie"), _EVENTS),
    **dict.fromkeys(("gdtb", "discogem", "conll16", "pdtb2", "pdtb3"), _SENSES),
    "gum_neighbours": _NEIGHBOURS,
}
# All from one made-up story, under the headline "Flood closes Elm Bridge".
_ROLE_EXAMPLES = {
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
    "news_discourse": _ROLE_EXAMPLES,
    "news_discourse_speech": {"not_speech": _ROLE_EXAMPLES["main_event"], "speech": _ROLE_EXAMPLES["evaluation"]},
    "webis_editorials": {
        "anecdote": "Last spring I waited four hours to cross that bridge.",
        "assumption": "The council has plainly stopped caring about the east bank.",
        "common_ground": "Rivers rise when it rains.",
        "statistics": "A survey found that 62 percent of residents cross it daily.",
        "testimony": "According to the county engineer, the piers are unsound.",
    },
    "vd1": {
        **_ROLE_EXAMPLES,
        "lede": "Nobody in town had ever seen the river so high.",
        "circumstances": _ROLE_EXAMPLES["current_context"],
        "verbal_reaction": '"We are watching the water," a spokesman said.',
        "explanation": "Paved fields upstream send rain into the river faster.",
        "secondary_event": "Meanwhile, a landslide blocked the coast road.",
    },
    "gum_rst": {},
    "gum_temporal": {},
    "kbp": {},
    "gum_neighbours": {},
}


def meanings_of(task: Task) -> dict[str, str]:
    """Return the known meanings of the labels of a task in a model's config. A recipe's own `meanings` come first."""
    senses = {label: sense_meaning(label) for label in task["labels"]} if task.get("type") == "relation" else {}
    known = {**senses, **_BY_CORPUS.get(task.get("corpus", ""), {}), **task.get("meanings", {})}
    return {label: known[label] for label in task["labels"] if known.get(label)}


def sense_meaning(sense: str) -> str:
    """Return what a PDTB sense of any level means, such as `temporal.asynchronous`, or "" for an unknown one."""
    known = _SENSES | _FINER_SENSES
    finest_first = reversed(sense.lower().replace("_", "-").replace(" ", "-").split("."))
    return next((known[part] for part in finest_first if part in known), "")


def built_in_meanings(labels: Sequence[str], head: str = "") -> dict[str, str]:
    """Return the labels' meanings in the built-in corpus that has them all, or none. `head` may name the corpus."""
    for corpus in (head, *_EXAMPLES, *_BY_CORPUS):
        if {*labels} <= _BY_CORPUS.get(corpus, {}).keys():
            return meanings_of(_task_of(corpus, labels))
    return {}


def corpus_with(labels: Sequence[str]) -> str | None:
    """Return the name of the built-in corpus that has all these labels, or None.

    The columns of a tagged file do not say which corpus their labels come from.
    """
    return next((name for name in _EXAMPLES if len(meanings_of(_task_of(name, labels))) == len(labels)), None)


def _task_of(corpus: str, labels: Sequence[str]) -> Task:
    return Task(name=corpus, corpus=corpus, labels=list(labels))


def default_codebook(labels: Sequence[str], model: Path | None = None) -> Codebook:
    """Return a codebook with the built-in meanings and examples, or with the meanings in the folder `model`."""
    task = _task_of(corpus_with(labels) or "", labels)
    if model is not None:
        fitting = [own for own in read_record(model / "config.json").get("tasks", []) if {*own["labels"]} == {*labels}]
        if not fitting:
            raise UserError(f"{model} has no head with the labels {', '.join(labels)}. Name the model that tagged.")
        task = fitting[0]
    known = _EXAMPLES.get(str(task.get("corpus")), {})
    examples = {label: (known[label],) for label in labels if label in known}
    return Codebook(labels=tuple(labels), meanings=meanings_of(task), examples=examples)
