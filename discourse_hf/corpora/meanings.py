"""What the labels of the built-in corpora mean, for model cards and legends."""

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
MEANINGS = {"news_discourse": _ROLES, "news_discourse_speech": _SPEECH, "webis_editorials": _ARGUMENTS}
