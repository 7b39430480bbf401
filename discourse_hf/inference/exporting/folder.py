"""This module writes the folder of `discourse-hf export`: the graph, its weights, the tokenizer and the labels."""

import json
from pathlib import Path

import torch
from transformers import PreTrainedConfig

from ..._runtime.files import atomic_write
from ...models.errors import UserError
from ...models.pairs import arg2_prefix
from ...pretrained.loading import MODELS, DiscourseParser, DiscourseTagger, RelationClassifier
from .file_names import ARG2_TOKENIZER_FILE, LABELS_FILE, TOKENIZER_FILE, check_export_folder
from .labels_file import describe_export
from .support import require_libraries, unexportable_setting, unquantisable_encoder
from .tokenizer_file import standalone_tokenizer


def load_for_export(name: str) -> DiscourseTagger | RelationClassifier:
    """Load a tagger or a relation classifier by its bundled name, its folder or its name on the Hub."""
    require_libraries("export")
    kind = next((kind for kind in MODELS.values() if name in kind.bundled), DiscourseTagger)
    source = kind.located(name)
    model_type = (PreTrainedConfig.get_config_dict(source)[0] or {}).get("model_type")
    if model_type == DiscourseParser.config_class.model_type:
        raise UserError(f"{name} is a parser, which cannot be exported. Name a tagger or a relation classifier.")
    kind = RelationClassifier if model_type == RelationClassifier.config_class.model_type else DiscourseTagger
    model: DiscourseTagger | RelationClassifier = kind.from_pretrained(source, dtype=torch.float32)
    return model


def export_to_folder(
    model: DiscourseTagger | RelationClassifier, folder: Path, *, in_int8: bool, overwrite: bool = False
) -> None:
    """Export a model that is in fp32 on the CPU. The folder is replaced whole, and only once all of it is written."""
    if setting := unexportable_setting(model):
        raise UserError(f"a model with {setting} cannot be exported. Train one without it, or run this one with torch.")
    if in_int8 and (setting := unquantisable_encoder(model)):
        raise UserError(f"a model with {setting} cannot be exported in int8. Use --precision fp32.")
    from .pair_graph import export_classifier
    from .tagger_graph import export_tagger
    from .tracing import save

    tokenizers = {TOKENIZER_FILE: standalone_tokenizer(model.tokenizer)}
    if isinstance(model, RelationClassifier):
        graph = export_classifier(model.eval(), in_int8=in_int8)
        tokenizers[ARG2_TOKENIZER_FILE] = standalone_tokenizer(model.tokenizer, prefix=arg2_prefix(model.config))
    else:
        graph = export_tagger(model.eval(), in_int8=in_int8)
    labels = describe_export(model.config, "int8" if in_int8 else "fp32")
    texts = {name: tokenizer.to_str() for name, tokenizer in tokenizers.items()}
    texts[LABELS_FILE] = json.dumps(labels, indent=2, ensure_ascii=False)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(folder) as partial:
        partial.mkdir()
        save(graph, partial)
        for name, text in texts.items():
            (partial / name).write_text(text + "\n", encoding="utf-8")
        # Someone may have put a file into the folder while the model was being exported.
        check_export_folder(folder, overwrite=overwrite)
