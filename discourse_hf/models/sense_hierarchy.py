"""This module lists the senses of the PDTB 3, down to their direction.

The second argument is the one that the connective belongs to, wherever it stands. Without a connective it is usually
the later one.
"""

import re

SENSES = (
    "comparison.concession.arg1-as-denier",
    "comparison.concession.arg2-as-denier",
    "comparison.contrast",
    "comparison.similarity",
    "contingency.cause.reason",
    "contingency.cause.result",
    "contingency.cause.negresult",
    "contingency.condition.arg1-as-cond",
    "contingency.condition.arg2-as-cond",
    "contingency.negative-condition.arg1-as-negcond",
    "contingency.negative-condition.arg2-as-negcond",
    "contingency.purpose.arg1-as-goal",
    "contingency.purpose.arg2-as-goal",
    "expansion.conjunction",
    "expansion.disjunction",
    "expansion.equivalence",
    "expansion.exception.arg1-as-except",
    "expansion.exception.arg2-as-except",
    "expansion.instantiation.arg1-as-instance",
    "expansion.instantiation.arg2-as-instance",
    "expansion.level-of-detail.arg1-as-detail",
    "expansion.level-of-detail.arg2-as-detail",
    "expansion.manner.arg1-as-manner",
    "expansion.manner.arg2-as-manner",
    "expansion.substitution.arg1-as-subst",
    "expansion.substitution.arg2-as-subst",
    "temporal.asynchronous.precedence",
    "temporal.asynchronous.succession",
    "temporal.synchronous",
)


def top_level(sense: str) -> str:
    """Return a sense's class, such as `contingency` for `contingency.cause.reason`."""
    return sense.split(".")[0]


def lies_under(sense: str, broader: str) -> bool:
    """Tell whether a sense is the broader one, or a kind of it."""
    return f"{sense}.".startswith(f"{broader}.")


def senses_under(written: str) -> list[str]:
    """Return the senses that a corpus's sense may stand for: one, or several if it stops short of the last level.

    The marks +Belief and +SpeechAct are ignored, and so is a level that the PDTB 3 does not have.
    """
    levels = re.sub(r"\+\w+", "", written.strip().lower()).replace("excpt", "except").split(".")
    for depth in range(len(levels), 0, -1):
        if found := [sense for sense in SENSES if lies_under(sense, ".".join(levels[:depth]))]:
            return found
    return []
