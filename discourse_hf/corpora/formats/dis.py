"""RST trees in RST-DT's brackets (`.dis`)."""

import re
from dataclasses import dataclass, field

from ...reading.errors import CorpusError
from .rst_tree import RstSpan, RstTree, check_depth, cover

# A unit's text has unescaped brackets, so it is taken as one token. Two RST-DT files hold a stray //TT_ERR.
_TOKEN = re.compile(
    r"\s*+(?:\(\s*+(?:(?P<role>Root|Nucleus|Satellite)|(?:span|leaf)[\s\d]*+\)|rel2par\s++(?P<name>[^\s()]++)\s*+\)"
    r"|text\s++_!(?P<text>.*?)_!\s*+\))|(?P<close>\))|//TT_ERR)",
    re.DOTALL,
)


@dataclass
class _Node:
    role: str
    name: str = ""
    unit: int | None = None
    children: list[tuple["_Node", RstSpan]] = field(default_factory=list)


def parse_dis(text: str, source: str) -> RstTree:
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
            if (extent := _close(node, tree)) is None:
                raise problem("a node must have either a text or a nucleus")
            if stack:
                stack[-1].children.append((node, extent))
        position = token.end()
    if stack:
        raise problem("the file ends inside a node")
    return tree


def _close(node: _Node, tree: RstTree) -> RstSpan | None:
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
