"""What the labels of the built-in corpora mean, for model cards and legends."""

from ...models.task import Task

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


def meanings_of(task: Task) -> dict[str, str]:
    """For a task of a model's config. A recipe's own `meanings` come first."""
    known = {**_BY_CORPUS.get(task.get("corpus", ""), {}), **task.get("meanings", {})}
    return {label: known[label] for label in task["labels"] if label in known}
