"""This module parses RST trees from RST-DT's brackets (`.dis`) and from rstWeb's XML (`.rs3`, `.rs4`).

Secondary edges and signals are left out.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from ...reading.errors import CorpusError
from .xml import parse_xml

MAX_DEPTH = 1000
# A unit's text has unescaped brackets, so it is taken as one token. Two RST-DT files hold a stray //TT_ERR.
_TOKEN = re.compile(
    r"\s*+(?:\(\s*+(?:(?P<role>Root|Nucleus|Satellite)|(?:span|leaf)[\s\d]*+\)|rel2par\s++(?P<name>[^\s()]++)\s*+\)"
    r"|text\s++_!(?P<text>.*?)_!\s*+\))|(?P<close>\))|//TT_ERR)",
    re.DOTALL,
)


@dataclass(frozen=True, order=True)
class RstSpan:
    """A span of the discourse units `first` to `last`, inclusive.

    `head` is the unit that is reached by following the first nucleus down the tree.
    """

    first: int
    last: int
    head: int


@dataclass(frozen=True)
class RstTree:
    """An RST tree, as the texts of its discourse units and its labelled spans.

    `spans` lists the nuclei and satellites of every relation, each with the relation's name.
    """

    units: list[str]
    spans: list[tuple[str, RstSpan]]


def cover(spans: list[RstSpan]) -> RstSpan:
    """Return the smallest span that covers all of the spans. Its head is that of the first."""
    return RstSpan(min(span.first for span in spans), max(span.last for span in spans), spans[0].head)


def check_depth(depth: int, source: str) -> None:
    """Refuse a tree that is more than `MAX_DEPTH` levels deep."""
    if depth > MAX_DEPTH:
        raise CorpusError(f"{source}: the tree is more than {MAX_DEPTH:,} levels deep. Repair it, or split the text.")


@dataclass
class _Node:
    """A node of a `.dis` tree whose closing bracket has not been read yet."""

    role: str
    name: str = ""
    unit: int | None = None
    children: list[tuple["_Node", RstSpan]] = field(default_factory=list)


def parse_dis(text: str, source: str) -> RstTree:
    """Parse a tree in RST-DT's bracket format."""
    tree, stack, position, end = RstTree([], []), list[_Node](), 0, len(text.rstrip())

    def problem(what: str) -> CorpusError:
        line = text.count("\n", 0, len(text) - len(text[position:].lstrip())) + 1
        return CorpusError(f"{source}, line {line}: {what}. Repair the tree.")

    while position < end:
        if not (token := _TOKEN.match(text, position)) or (token.lastgroup not in ("role", None) and not stack):
            raise problem(f"unexpected {text[position:].lstrip()[:30]!r}")
        if token["role"]:
            stack.append(_Node(token["role"]))
            check_depth(len(stack), source)
        elif token["name"]:
            stack[-1].name = token["name"]
        elif token["text"] is not None:
            if stack[-1].unit is not None:
                raise problem("a leaf has two texts")
            stack[-1].unit = len(tree.units)
            tree.units.append(token["text"])
        elif token["close"]:
            node = stack.pop()
            if (extent := _close_node(node, tree)) is None:
                raise problem("a node must have either a text or a nucleus")
            if stack:
                stack[-1].children.append((node, extent))
        position = token.end()
    if stack:
        raise problem("the file ends inside a node")
    return tree


def _close_node(node: _Node, tree: RstTree) -> RstSpan | None:
    """Add the relations among the node's children to the tree, and return its extent."""
    if node.unit is not None:
        return None if node.children else RstSpan(node.unit, node.unit, node.unit)
    if not (nuclei := [extent for child, extent in node.children if child.role != "Satellite"]):
        return None
    core = cover(nuclei)
    for child, extent in node.children:
        if child.name.lower() not in ("span", ""):
            tree.spans.extend((child.name, span) for span in (extent, core)[: 1 + (child.role == "Satellite")])
    return cover([core, *(extent for _, extent in node.children)])


def parse_rs3(text: str, source: str) -> RstTree:
    """Parse a tree in rstWeb's XML format."""
    root = parse_xml(text, source)
    multinuclear = {rel.get("name") for rel in root.iter("rel") if rel.get("type") == "multinuc"}
    segments = list(root.iter("segment"))
    unit_of = {segment: index for index, segment in enumerate(segments)}
    order, children = _sort_top_down([*segments, *root.iter("group")], source)

    extent: dict[Element, RstSpan] = {}
    spans = []
    for node in reversed(order):
        names = multinuclear if node.get("type") == "multinuc" else {"span"}
        nuclei = [child for child in children[node] if node not in unit_of and child.get("relname") in names]
        satellites = [child for child in children[node] if child not in nuclei]
        if node in unit_of:
            core = RstSpan(unit_of[node], unit_of[node], unit_of[node])
        elif nuclei:
            core = cover(sorted(extent[child] for child in nuclei))
        else:
            raise CorpusError(f"{source}: the group {node.get('id')} has no nucleus. Attach one or remove the group.")
        spans += [(child.get("relname", ""), extent[child]) for child in children[node]]
        spans += [(child.get("relname", ""), core) for child in satellites]
        extent[node] = cover([core, *(extent[child] for child in satellites)])
    units = ["".join(segment.itertext()) for segment in segments]
    return RstTree(units, [(name, span) for name, span in spans if name != "span"])


def _sort_top_down(nodes: list[Element], source: str) -> tuple[list[Element], dict[Element, list[Element]]]:
    """Return the nodes with every parent before its children, and each node's children. No recursion is used."""
    by_id: dict[str | None, Element] = {}
    for node in nodes:
        if by_id.setdefault(node.get("id"), node) is not node:
            raise CorpusError(f"{source}: two nodes have the id {node.get('id')}. Give each its own.")
    order: list[Element] = []
    children: dict[Element, list[Element]] = defaultdict(list)
    for node in nodes:
        if (parent := node.get("parent")) and parent not in by_id:
            raise CorpusError(
                f"{source}: the parent {parent} of node {node.get('id')} does not exist. Repair the tree."
            )
        (children[by_id[parent]] if parent else order).append(node)
    depth = dict.fromkeys(order, 1)
    for node in order:
        check_depth(depth[node], source)
        depth |= dict.fromkeys(children[node], depth[node] + 1)
        order.extend(children[node])
    if stranded := set(nodes) - set(order):
        node_id = min(node.get("id", "") for node in stranded)
        raise CorpusError(f"{source}: the parents of node {node_id} form a cycle. Repair the tree.")
    return order, children
