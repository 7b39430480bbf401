"""This module turns a PDTB relation into two spans in the order of the text.

In the PDTB, Arg2 is the argument that the connective belongs to, even where it comes first, as in "Although the plan
was cheap, nobody wanted it". Someone who cuts that sentence in two gives the connective as part of the first span.
"""

from dataclasses import replace

from ..formats.pdtb_files import PdtbRelation
from .senses import reversed_sense

Span = tuple[int, int]


def in_text_order(relation: PdtbRelation, raw: str) -> PdtbRelation:
    """Return the relation with its connective inside the arguments, and with the earlier argument as `arg1`.

    If the arguments change places, each sense changes its direction. So it stays true of the two as they are returned.
    """
    first, second = list(relation.arg1), list(relation.arg2)
    if not (first and second):
        return relation
    for span in relation.connective_spans if relation.type == "Explicit" else ():
        # A connective in two parts, such as "if ... then", has one part in each argument.
        is_in_first = len(relation.connective_spans) > 1 and _belongs_to_arg1(span, relation)
        (first if is_in_first else second).append(span)
    first, second, senses = _merge_spans(first, raw), _merge_spans(second, raw), relation.senses
    if second < first:
        first, second, senses = second, first, [reversed_sense(sense) for sense in senses]
    connective = relation.connective or " ".join(raw[start:end] for start, end in relation.connective_spans)
    return replace(relation, arg1=first, arg2=second, senses=senses, connective=connective, connective_spans=[])


def _belongs_to_arg1(span: Span, relation: PdtbRelation) -> bool:
    """Return whether the next words after this part of a connective are those of Arg1."""
    following = [part for part in (*relation.arg1, *relation.arg2) if part[1] > span[0]]
    return bool(following) and min(following) in relation.arg1


def _merge_spans(spans: list[Span], raw: str) -> list[Span]:
    """Sort the spans, and merge those that overlap or have only white space between them."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not raw[joined[-1][1] : start].strip():
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
