"""Makes the Auto classes and `pipeline` know this package's models."""

from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from ..models.pipelines import DiscourseRelationPipeline, DiscourseTaggingPipeline
from .loading import BUNDLED_RELATIONS, BUNDLED_TAGGER, MODELS, RelationLoader, TaggerLoader


def register() -> None:
    for model in MODELS.values():
        AutoConfig.register(model.config_class.model_type, model.config_class, exist_ok=True)
        AutoModel.register(model.config_class, model, exist_ok=True)
    for name, pipeline, loader, bundled in (
        ("discourse-relation", DiscourseRelationPipeline, RelationLoader, BUNDLED_RELATIONS),
        ("discourse-tagging", DiscourseTaggingPipeline, TaggerLoader, BUNDLED_TAGGER),
    ):
        PIPELINE_REGISTRY.register_pipeline(
            name, pipeline_class=pipeline, pt_model=loader, default={"model": (str(bundled), "main")}, type="text"
        )
