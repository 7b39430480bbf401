"""The model that a run starts with: a bare encoder's, or a trained one with more heads."""

from typing import Any

import torch

from ..models.base import DiscourseModel
from ..pretrained.loading import bundled_folder, load_model
from .recipe import BUNDLED, Recipe


def starting_model(recipe: Recipe, heads: list[dict[str, Any]]) -> DiscourseModel:
    if recipe.start_from is None:
        return recipe.model_class.from_encoder(recipe.encoder, tasks=heads, **recipe.model)
    source = bundled_folder(recipe.model_class) if recipe.start_from == BUNDLED else recipe.start_from
    model: DiscourseModel = load_model(recipe.model_class, source, dtype=torch.float32)
    settings = type(model.config)(encoder_config=model.config.encoder_config, **recipe.model)
    # Token dropout suits the run that chose it, and not, say, one that trains no layer.
    for key in {*recipe.model, "token_dropout"} & set(settings.settings()):
        setattr(model.config, key, getattr(settings, key))
    model.config.check_settings()
    model.add_tasks(heads)
    model.requires_grad_(True).freeze()
    return model.train()
