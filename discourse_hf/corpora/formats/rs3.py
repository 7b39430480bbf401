"""RST trees in rstWeb's XML (`.rs3`, `.rs4`). Secondary edges and signals are not part of the tree."""

from collections import defaultdict
from xml.etree.ElementTree import Element

from ...reading.errors import CorpusError
from .rst_tree import RstSpan, RstTree, check_depth, cover
from .xml import parse_xml


def parse_rs3(text: str, source: str) -> RstTree:
    root = parse_xml(text, source)
    multinuclear = {rel.get("name") for rel in root.iter("rel") if rel.get("type") == "multinuc"}
    segments = list(root.iter("segment"))
    unit_of = {segment: index for index, segment in enumerate(segments)}
    order, children = _top_down([*segments, *root.iter("group")], source)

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


def _top_down(nodes: list[Element], source: str) -> tuple[list[Element], dict[Element, list[Element]]]:
    """The nodes with every parent before its children, found without recursion, and each node's children."""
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
