"""This module maps the relations of RST trees to the classes of Spangher et al. (Tables 6 and 7)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from ...models.suggestions import unknown_name
from ...reading.cells import label_name
from ...reading.errors import CorpusError
from ..formats.rst_trees import RstTree
from .projection import LabelledSpan, ProjectionOptions, squeeze

TABLE_6 = (
    "elaboration",
    "joint",
    "topic_change",
    "attribution",
    "contrast",
    "explanation",
    "background",
    "evaluation",
    "summary",
    "cause",
    "topic_comment",
    "temporal",
)
CLASS_SETS = {"table6": TABLE_6, "table7": (*TABLE_6, "comparison", "manner_means", "condition", "enablement")}

# Table 7 has no class for same-unit or for the organisation of a text, so those give no label.
_GUM: dict[str | None, tuple[str, ...]] = {
    "attribution": ("attribution-positive", "attribution-negative"),
    "background": ("context-background", "context-circumstance"),
    "cause": ("causal-cause", "causal-result"),
    "condition": ("contingency-condition",),
    "contrast": ("adversative-antithesis", "adversative-concession", "adversative-contrast"),
    "elaboration": ("elaboration-additional", "elaboration-attribute"),
    "enablement": ("purpose-attribute", "purpose-goal"),
    "evaluation": ("evaluation-comment",),
    "explanation": ("explanation-evidence", "explanation-justify", "explanation-motivation"),
    "joint": ("joint-disjunction", "joint-list"),
    "manner_means": ("mode-manner", "mode-means"),
    "summary": ("restatement-partial", "restatement-repetition"),
    "temporal": ("joint-sequence",),
    "topic_change": ("joint-other",),
    "topic_comment": ("topic-question", "topic-solutionhood"),
    None: ("same-unit", "organization-heading", "organization-phatic", "organization-preparation"),
}
_TABLE_7: dict[str | None, str] = {
    "attribution": "attribution",
    "background": "background circumstance",
    "cause": "cause result consequence cause-result",
    "comparison": "comparison preference analogy proportion",
    "condition": "condition hypothetical contingency otherwise",
    "contrast": "contrast concession antithesis",
    "elaboration": "elaboration elaboration-additional elaboration-general-specific elaboration-set-member example "
    "definition elaboration-object-attribute elaboration-part-whole elaboration-process-step",
    "enablement": "purpose enablement",
    "evaluation": "evaluation interpretation conclusion comment",
    "explanation": "evidence reason explanation-argumentative",
    "joint": "list disjunction",
    "manner_means": "manner mean means",
    "summary": "summary restatement statement-response",
    "temporal": "temporal-before temporal-after temporal-same-time sequence inverted-sequence",
    "topic_change": "topic-shift topic-drift",
    "topic_comment": "topic-comment problem-solution comment-topic rhetorical-question question-answer",
    None: "textualorganization",
}
# These are Mann and Thompson's names, and those that RSTTool and the corpora made with it have added.
_CLASSIC: dict[str | None, str] = {
    "cause": "volitional-cause nonvolitional-cause volitional-result nonvolitional-result",
    "condition": "unless unconditional",
    "elaboration": "e-elaboration",
    "explanation": "justify motivation explanation",
    "joint": "joint conjunction",
    "summary": "restatement-mn multinuclear-restatement",
    "topic_comment": "solutionhood question",
    None: "preparation sameunit",
}
_CLASSES = {
    relation: name
    for name in _TABLE_7
    for relation in (*_TABLE_7[name].split(), *_GUM.get(name, ()), *_CLASSIC.get(name, "").split())
}
OWN_NAMES = "own"


@dataclass(frozen=True, kw_only=True)
class RstOptions(ProjectionOptions):
    """The options of a corpus of RST trees.

    Attributes:
        classes: The set of labels: `table6` for the twelve classes of the multitask paper's Table 6, or `table7` for
            the sixteen of its Table 7. With `own`, the labels are the trees' own relation names; `gum_rst` does not
            offer that.
    """

    classes: str = "table6"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.classes not in (*CLASS_SETS, OWN_NAMES):
            raise CorpusError(unknown_name("class set", self.classes, (*CLASS_SETS, OWN_NAMES)))


def relation_class(relation: str, source: str, classes: str) -> str | None:
    """Return the class of an RST relation, or None if the relation gives no label."""
    # rstWeb's endings mark the kind of relation, and are no part of its name.
    name = re.sub(r"_[mr]$", "", relation.lower())
    if classes == OWN_NAMES:
        return label_name(name) or None
    # RST-DT's endings mark embedding, nuclearity or negation.
    name = re.sub(r"(?:-[ens]){1,3}$", "", re.sub(r"[\s_]+", "-", name.strip())).replace("non-vol", "nonvol")
    if name not in _CLASSES:
        raise CorpusError(
            f"{source}: {unknown_name('relation', relation, _CLASSES)} To keep the trees' names, set classes: own."
        )
    return _CLASSES[name]


def tree_spans(tree: RstTree, source: str, classes: str) -> Iterator[LabelledSpan]:
    """Yield the labelled spans of a tree, with positions in the units' text without white space."""
    lengths = [len(squeeze(unit)) for unit in tree.units]
    if 0 in lengths:
        raise CorpusError(f"{source}: segment {lengths.index(0) + 1} has no text. Remove it.")
    starts = [0, *accumulate(lengths)]
    for relation, span in tree.spans:
        if label := relation_class(relation, source, classes):
            yield LabelledSpan(label, starts[span.first], starts[span.last + 1], starts[span.head])
