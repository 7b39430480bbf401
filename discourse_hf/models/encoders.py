"""This module runs a transformers encoder layer by layer on unpadded tokens, using the encoder's own modules.

The stock `forward` cannot start at a middle layer, which the frozen-layer cache needs, nor take other queries than
its tokens, which makes the last layer nearly free. An encoder of another type runs through it, on padded windows.
"""

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING

from torch import Tensor, nn
from transformers import MODEL_MAPPING, PreTrainedConfig, PreTrainedModel
from transformers.models.modernbert.modeling_modernbert import rotate_half

from .attention import Rows, attend
from .configuration import first_position

if TYPE_CHECKING:
    from transformers.models.bert.modeling_bert import BertLayer
    from transformers.models.modernbert.modeling_modernbert import ModernBertEncoderLayer


def build_options(encoder_config: PreTrainedConfig) -> dict[str, bool]:
    """Return the arguments that build an encoder without its pooler, whose weights many checkpoints lack."""
    classes = MODEL_MAPPING[type(encoder_config)]
    model_class = classes[0] if isinstance(classes, tuple | list) else classes
    takes_it = "add_pooling_layer" in inspect.signature(model_class.__init__).parameters
    return {"add_pooling_layer": False} if takes_it else {}


def layer_list(encoder: PreTrainedModel) -> nn.ModuleList | None:
    """Return the encoder's layers, or None if they share their weights, as ALBERT's do."""
    lists = (module for module in encoder.modules() if isinstance(module, nn.ModuleList))
    return next((layers for layers in lists if len(layers) == encoder.config.num_hidden_layers), None)


def modules_outside(module: nn.Module, layers: nn.Module) -> list[nn.Module]:
    """Return the largest parts of `module` that do not hold `layers`: the embeddings, and what all layers share."""
    if module is layers:
        return []
    if all(inner is not layers for inner in module.modules()):
        return [module]
    return [part for child in module.children() for part in modules_outside(child, layers)]


def stock_states(encoder: PreTrainedModel, input_ids: Tensor, tokens: Rows, lower: Sequence[int]) -> tuple[Tensor, ...]:
    """Run the encoder's own `forward`, and return the output of each layer in `lower` and of the last one.

    Layer 0 is the embeddings. `input_ids` is (tokens,), and each output is (tokens, hidden).
    """
    padding = tokens.padding
    ids = input_ids[padding.sources].where(padding.filled, getattr(encoder.config, "pad_token_id", None) or 0)
    output = encoder(input_ids=ids, attention_mask=padding.filled.long(), output_hidden_states=bool(lower))
    wanted = [*(output.hidden_states[number] for number in lower), output.last_hidden_state]
    return tuple(states[:, : ids.shape[1]].flatten(0, 1)[padding.places] for states in wanted)


class EncoderLayers:
    """A view of an encoder that runs one layer at a time. It holds no weights of its own."""

    def __init__(self, encoder: PreTrainedModel) -> None:
        self.encoder = encoder
        # An export puts the runtime's own operator here.
        self.attend = attend

    @property
    def heads(self) -> int:
        return int(self.encoder.config.num_attention_heads)

    @property
    def layers(self) -> nn.ModuleList:
        raise NotImplementedError

    def embed(self, input_ids: Tensor, tokens: Rows) -> Tensor:
        """Return the output of the embeddings, as (tokens, hidden)."""
        raise NotImplementedError

    def run(self, index: int, states: Tensor, tokens: Rows, query_states: Tensor, queries: Rows) -> Tensor:
        """Return the output of layer `index` for `query_states`, which attend over `states` (usually the same)."""
        raise NotImplementedError

    def run_rounded(self, index: int, states: Tensor, tokens: Rows, query_states: Tensor, queries: Rows) -> Tensor:
        """Do what `run` does, with the lengths rounded up, so that kernels are compiled for only a few shapes."""
        filled_keys = tokens.with_filler(states)
        filled_queries = filled_keys if query_states is states else queries.with_filler(query_states)
        return self.run(index, *filled_keys, *filled_queries)[: len(query_states)]

    def stages(self) -> list[nn.Module]:
        """Return all modules in the order of their use: the embeddings, and then each layer."""
        return [self.encoder.embeddings, *self.layers]


class BertLayers(EncoderLayers):
    """The layers of BERT, RoBERTa, CamemBERT or XLM-R."""

    @property
    def layers(self) -> nn.ModuleList:
        return self.encoder.encoder.layer

    def embed(self, input_ids: Tensor, tokens: Rows) -> Tensor:
        ids, positions = input_ids[None], tokens.positions[None] + first_position(self.encoder.config)
        return self.encoder.embeddings(input_ids=ids, position_ids=positions, token_type_ids=ids * 0)[0]

    def run(self, index: int, states: Tensor, tokens: Rows, query_states: Tensor, queries: Rows) -> Tensor:
        layer: BertLayer = self.layers[index]
        attention, shape = layer.attention.self, (self.heads, -1)
        query = attention.query(query_states).unflatten(1, shape)
        key, value = attention.key(states).unflatten(1, shape), attention.value(states).unflatten(1, shape)
        attended = layer.attention.output(self.attend(query, key, value, queries, tokens), query_states)
        return layer.output(layer.intermediate(attended), attended)


class ModernBertLayers(EncoderLayers):
    """The layers of ModernBERT, with its rotary positions and its local attention."""

    @property
    def layers(self) -> nn.ModuleList:
        return self.encoder.layers

    def stages(self) -> list[nn.Module]:
        *lower, last = super().stages()
        return [*lower, nn.ModuleList([last, self.encoder.final_norm])]

    def embed(self, input_ids: Tensor, tokens: Rows) -> Tensor:
        return self.encoder.embeddings(input_ids=input_ids)

    def run(self, index: int, states: Tensor, tokens: Rows, query_states: Tensor, queries: Rows) -> Tensor:
        layer: ModernBertEncoderLayer = self.layers[index]
        kind = self.encoder.config.layer_types[index]
        query, key, value = self._project(layer, states)
        if query_states is not states:
            query = self._project(layer, query_states)[0]
        reach = self.encoder.config.sliding_window if kind == "sliding_attention" else None
        attended = self.attend(
            self._rotate(query, queries, kind), self._rotate(key, tokens, kind), value, queries, tokens, reach
        )
        output = query_states + layer.attn.out_drop(layer.attn.Wo(attended))
        output = output + layer.mlp(layer.mlp_norm(output))
        return self.encoder.final_norm(output) if index == len(self.layers) - 1 else output

    def _project(self, layer: "ModernBertEncoderLayer", states: Tensor) -> tuple[Tensor, ...]:
        return layer.attn.Wqkv(layer.attn_norm(states)).unflatten(1, (3, self.heads, -1)).unbind(1)

    def _rotate(self, vectors: Tensor, rows: Rows, kind: str) -> Tensor:
        exact = vectors.float()
        cos, sin = (table[0, :, None] for table in self.encoder.rotary_emb(exact, rows.positions[None], kind))
        return (exact * cos + rotate_half(exact) * sin).to(vectors.dtype)


class StockLayers(EncoderLayers):
    """The layers of any other encoder. They can be frozen one by one, but they run only all together."""

    @property
    def layers(self) -> nn.ModuleList:
        return layer_list(self.encoder) or nn.ModuleList([self.encoder] * self.encoder.config.num_hidden_layers)

    def stages(self) -> list[nn.Module]:
        layers = layer_list(self.encoder)
        return [nn.ModuleList(modules_outside(self.encoder, layers)) if layers else self.encoder, *self.layers]


LAYERS: dict[str, type[EncoderLayers]] = {
    "bert": BertLayers,
    "camembert": BertLayers,
    "roberta": BertLayers,
    "xlm-roberta": BertLayers,
    "modernbert": ModernBertLayers,
}
