"""The layers of a `RelationClassifier` behind the VAE."""

import torch
from torch import Tensor, nn

from .configuration_relation import RelationClassifierConfig
from .task import Task
from .vae import masked_mean, on_sphere


class InteractiveAttention(nn.Module):
    """Each argument's tokens attend over the other's, with a residual; both are then averaged."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))

    def forward(self, tokens: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """From (pairs, tokens, width) and each argument's mask to (pairs, 2 * width)."""
        query, key, value = self.query(tokens), self.key(tokens), self.value(tokens)
        pooled = [
            masked_mean(tokens + nn.functional.scaled_dot_product_attention(query, key, value, other[:, None]), own)
            for own, other in ((first, second), (second, first))
        ]
        return torch.cat(pooled, dim=-1)


class RelationHead(nn.Module):
    """One task's outputs, and its relation embeddings B: a buffer, so that no optimiser can move them."""

    anchors: Tensor

    def __init__(self, config: RelationClassifierConfig, task: Task) -> None:
        super().__init__()
        hidden, connectives, subsenses = (
            config.encoder_config.hidden_size,
            task.get("connectives"),
            task.get("subsenses"),
        )
        self.labels = nn.Linear(config.mlp_size, len(task["labels"]))
        self.connectives = nn.Linear(hidden, len(connectives)) if connectives else None
        self.subsenses = nn.Linear(config.mlp_size, len(subsenses)) if subsenses else None
        if config.reanchoring:
            self.register_buffer("anchors", on_sphere(torch.randn(len(task["labels"]), hidden)))
