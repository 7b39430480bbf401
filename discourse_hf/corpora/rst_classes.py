"""The RST relation classes of Spangher et al. (Tables 6 and 7), and where GUM's relations fall among them."""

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
_MEMBERS: dict[str | None, tuple[str, ...]] = {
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
GUM_CLASSES = {relation: name for name, relations in _MEMBERS.items() for relation in relations}
