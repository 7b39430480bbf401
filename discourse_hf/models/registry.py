"""The model for each corpus schema."""

from .base import DiscourseModel
from .modeling_relation import RelationClassifier
from .modeling_tagger import DiscourseTagger

MODELS: dict[str, type[DiscourseModel]] = {"documents": DiscourseTagger, "pairs": RelationClassifier}
