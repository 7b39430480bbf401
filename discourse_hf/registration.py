"""Makes the Auto classes and `pipeline` know this package's models."""

from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from .models.kinds import MODELS
from .models.pipelines import DiscourseRelationPipeline, DiscourseTaggingPipeline
from .pretrained.loading import BUNDLED_TAGGER, RelationLoader, TaggerLoader


def register() -> None:
    for model in MODELS.values():
        AutoConfig.register(model.config_class.model_type, model.config_class, exist_ok=True)
        AutoModel.register(model.config_class, model, exist_ok=True)
    PIPELINE_REGISTRY.register_pipeline(
        "discourse-relation", pipeline_class=DiscourseRelationPipeline, pt_model=RelationLoader, type="text"
    )
    PIPELINE_REGISTRY.register_pipeline(
        "discourse-tagging",
        pipeline_class=DiscourseTaggingPipeline,
        pt_model=TaggerLoader,
        default={"model": (str(BUNDLED_TAGGER), "main")},
        type="text",
    )
