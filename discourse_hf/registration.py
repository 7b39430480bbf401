"""Makes the Auto classes and `pipeline` know this package's models."""

from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from .models.configuration_tagger import DiscourseTaggerConfig
from .models.modeling_tagger import DiscourseTagger
from .models.pipeline_tagging import DiscourseTaggingPipeline
from .pretrained.loading import BUNDLED_TAGGER, TaggerLoader


def register() -> None:
    AutoConfig.register(DiscourseTaggerConfig.model_type, DiscourseTaggerConfig, exist_ok=True)
    AutoModel.register(DiscourseTaggerConfig, DiscourseTagger, exist_ok=True)
    PIPELINE_REGISTRY.register_pipeline(
        "discourse-tagging",
        pipeline_class=DiscourseTaggingPipeline,
        pt_model=TaggerLoader,
        default={"model": (str(BUNDLED_TAGGER), "main")},
        type="text",
    )
