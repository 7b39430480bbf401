"""An RST tree, as each of its formats is read."""

from dataclasses import dataclass

from ...reading.errors import CorpusError

MAX_DEPTH = 1000


@dataclass(frozen=True, order=True)
class RstSpan:
    """The units `first` to `last`, inclusive. `head` is the unit reached by following the first nucleus down."""

    first: int
    last: int
    head: int


@dataclass(frozen=True)
class RstTree:
    """`spans` lists the nuclei and satellites of every relation, each with the relation's name."""

    units: list[str]
    spans: list[tuple[str, RstSpan]]


def cover(spans: list[RstSpan]) -> RstSpan:
    """With the head of the first."""
    return RstSpan(min(span.first for span in spans), max(span.last for span in spans), spans[0].head)


def check_depth(depth: int, source: str) -> None:
    if depth > MAX_DEPTH:
        raise CorpusError(f"{source}: the tree is more than {MAX_DEPTH:,} levels deep. Repair it, or split the text.")
