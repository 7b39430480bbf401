"""This module turns pairs into the arguments of `RelationClassifier.forward`, and its output into their results."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Unpack

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .collator import Batch, EncodedWindows, label_index, listed_labels, normalise, stack_windows, tokenise
from .configuration_relation import RelationClassifierConfig
from .errors import UserError
from .losses import IGNORE
from .pair_context import ARROWS, CONTEXT_KEYS, Context, arrow_of, context_of
from .prediction import (
    Describe,
    Output,
    Predictor,
    Prepared,
    ResultOptions,
    Run,
    describe_rows,
    ranked_labels,
    table_rows,
)
from .result_types import Prediction
from .rows import Row, as_pair
from .subsenses import best_sense, sense_indices
from .task import Task, gold_of

logger = logging.getLogger(__name__)

# These are the roles of a token. Context and a direction's arrow count as separators: they are read, but not pooled.
READOUT, ARG1, ARG2, SEPARATOR = range(4)
# A token is its id and its role.
Token = tuple[int, int]
# A relation can have two connectives with two senses each.
MOST_SENSES = 4
# Each argument is also accepted under its name in transformers' text classification.
_ARGUMENTS = {"arg1": "text", "arg2": "text_pair"}


@dataclass(kw_only=True)
class EncodedPair(EncodedWindows):
    """A pair as one token window.

    A piece is a token, or an argument, whose last state is needed. `piece_roles` gives the role of each piece.
    """

    piece_roles: list[int] = field(default_factory=list)
    was_cut: bool = False


def encode_pairs(
    rows: Sequence[Row], tokenizer: PreTrainedTokenizerBase, config: RelationClassifierConfig
) -> list[EncodedPair]:
    """Turn each pair into one window of tokens, with its direction and its context if the model reads those."""
    checked = list(map(as_pair, rows))
    firsts = tokenise([row["arg1"] for row in checked], tokenizer)
    seconds = tokenise([row["arg2"] for row in checked], tokenizer, prefix=arg2_prefix(config))
    signs = list(ARROWS.values()) if config.reads_direction else []
    arrows = {sign: ids[-1:] for sign, ids in zip(signs, tokenise(signs, tokenizer, prefix=" "), strict=True)}
    limit, pairs = config.argument_tokens, []
    for row, first, second in zip(checked, firsts, seconds, strict=True):
        if not (first and second and normalise(row["arg2"])):
            raise UserError(f"an argument of the pair {row.get('id', row)!r:.80} is empty. Both need text.")
        # A relation shows where the arguments meet, so they lose their far ends.
        left, right = _in_role(first[-limit:], ARG1), _in_role(second[:limit], ARG2)
        if config.context_tokens:
            left, right = _in_context(left, right, context_of(row), tokenizer, config.context_tokens)
        if config.reads_direction:
            left += _in_role(arrows.get(arrow_of(row), []), SEPARATOR)
        pairs.append(_window(left, right, tokenizer, config, was_cut=max(len(first), len(second)) > limit))
    return pairs


def arg2_prefix(config: RelationClassifierConfig) -> str:
    """Return the text to put before the second argument: a space if it follows a mask token, and otherwise ""."""
    return "" if config.readout == "first" else " "


def _in_role(ids: Sequence[int], role: int) -> list[Token]:
    return [(token, role) for token in ids]


def _in_context(
    left: list[Token], right: list[Token], context: Context, tokenizer: PreTrainedTokenizerBase, limit: int
) -> tuple[list[Token], list[Token]]:
    """Put the nearest tokens of its sentence on both sides of each argument, with a separator at its edges."""
    texts = [context.before_first, context.after_first, context.before_second, context.after_second]
    stretches = (
        _in_role(ids if text.strip() else [], SEPARATOR)
        for text, ids in zip(texts, tokenise(texts, tokenizer, prefix=" "), strict=True)
    )
    separator = _in_role([tokenizer.sep_token_id], SEPARATOR)

    def surrounded(before: list[Token], argument: list[Token], after: list[Token]) -> list[Token]:
        return (before[-limit:] + separator if before else []) + argument + (separator + after[:limit] if after else [])

    before_first, after_first, before_second, after_second = stretches
    sentence_end = separator if context.in_two_sentences else []
    return surrounded(before_first, left, after_first) + sentence_end, surrounded(before_second, right, after_second)


def _window(
    left: list[Token],
    right: list[Token],
    tokenizer: PreTrainedTokenizerBase,
    config: RelationClassifierConfig,
    *,
    was_cut: bool,
) -> EncodedPair:
    """Join the two sides of a pair as the model's readout needs them."""
    start, end = tokenizer.cls_token_id, tokenizer.sep_token_id
    if config.readout == "first":
        tokens = [(start, READOUT), *left, (end, SEPARATOR), (end, SEPARATOR), *right, (end, SEPARATOR)]
    else:
        mask = end if tokenizer.mask_token_id is None else tokenizer.mask_token_id
        tokens = [(start, SEPARATOR), *left, (mask, READOUT), *right, (end, SEPARATOR)]
    roles = [role for _, role in tokens]
    if config.reads_tokens:
        piece_roles, pieces = roles, list(range(len(roles)))
    else:
        piece_roles = [ARG1, READOUT, ARG2] if config.readout == "arguments" else [READOUT]
        pieces = [piece_roles.index(role) if role in piece_roles else -1 for role in roles]
    return EncodedPair(
        input_ids=[token for token, _ in tokens],
        token_pieces=pieces,
        window_lengths=[len(tokens)],
        window_pieces=[len(piece_roles)],
        piece_roles=piece_roles,
        was_cut=was_cut,
    )


def report_cuts(cut: int, total: int, config: RelationClassifierConfig) -> None:
    """Warn that `cut` of `total` pairs had an argument that was too long, if any had."""
    if cut:
        message = "%d of %d pairs have an argument longer than %d tokens, which was cut away from where the two meet"
        logger.warning(message, cut, total, config.argument_tokens)


def stack_pairs(pairs: Sequence[EncodedPair]) -> dict[str, Tensor]:
    """Join encoded pairs into the inputs of `RelationClassifier.forward`."""
    return {**stack_windows(pairs), "piece_roles": torch.tensor([role for pair in pairs for role in pair.piece_roles])}


def pair_targets(row: Row, task: Task) -> dict[str, Tensor]:
    """Return one pair's `labels` (1, 4), `connectives` (1, 1) and `subsenses` (1, 4), padded with -100."""
    given, place = listed_labels(gold_of(row)) or [], f"task {task['name']!r}, pair {row.get('id', '(no id)')!r}"
    if len(given) > MOST_SENSES:
        raise UserError(f"{place}: {len(given)} labels; a relation has at most {MOST_SENSES}.")
    connectives, subsenses = task.get("connectives", []), task.get("subsenses", [])
    connective, senses = (as_pair(row).get("connective") or "").lower(), as_pair(row).get("senses") or []
    indices = {
        "labels": ([label_index(label, task["labels"], place) for label in given], MOST_SENSES),
        "connectives": ([connectives.index(connective)] if connective in connectives else [], 1),
        "subsenses": (sense_indices(senses, subsenses), MOST_SENSES),
    }
    return {key: torch.tensor([(found + [IGNORE] * width)[:width]]) for key, (found, width) in indices.items()}


class PairCollator:
    """A collator that turns one task's pairs into an unpadded batch for the relation classifier.

    ```python
    batch = PairCollator(model.tokenizer, model.config)([{"arg1": "It rained.", "arg2": "We stayed in."}])
    logits = model(**batch).logits
    ```

    A row has `arg1` and `arg2`, and may have `labels` (names or indices), `connective`, `senses`, `direction`,
    `arg1_sentence` and `arg2_sentence`.
    """

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, config: RelationClassifierConfig, *, task: str | None = None
    ) -> None:
        self.tokenizer = tokenizer
        self.config = config
        self.task = config.task(task)

    def __call__(self, rows: Sequence[Row]) -> Batch:
        pairs = encode_pairs(rows, self.tokenizer, self.config)
        report_cuts(sum(pair.was_cut for pair in pairs), len(pairs), self.config)
        batch = Batch(stack_pairs(pairs), task=self.task["name"])
        if any(gold_of(row) is not None for row in rows):
            targets = [pair_targets(row, self.task) for row in rows]
            batch |= {key: torch.cat([target[key] for target in targets]) for key in targets[0]}
        return batch


class PairPredictor(Predictor[Prediction]):
    """The relation classifier's predictor, whose result for a pair is one prediction.

    An input is a mapping with `arg1` and `arg2`, or with `text` and `text_pair`.
    """

    noun = "pair"
    embeddings_key = "pair_embeddings"

    def rows_in(self, columns: Mapping[str, object]) -> list[Row] | None:
        present = {key: columns[key] for key in (*_ARGUMENTS, *_ARGUMENTS.values()) if key in columns}
        if not any(isinstance(values, list) for values in present.values()):
            return None
        further = {key: columns[key] for key in (*CONTEXT_KEYS, "metadata") if isinstance(columns.get(key), list)}
        return table_rows(present | further)

    def prepare(self, item: object) -> Prepared:
        if isinstance(item, Mapping) and not _ARGUMENTS.keys() & item.keys():
            item = {**item, **{key: item.get(other) for key, other in _ARGUMENTS.items()}}
        (encoded,) = encode_pairs([as_pair(item)], self.model.tokenizer, self.model.config)
        return Prepared(item, encoded, was_cut=encoded.was_cut)

    def stream(self, batches: Iterable[list[Prepared]], run: Run, describe: Describe) -> Iterator[object]:
        """Yield each pair's result, and warn at the end of the pairs that were cut."""
        cut = total = 0
        for batch in batches:
            cut, total = cut + sum(item.was_cut for item in batch), total + len(batch)
            yield from super().stream([batch], run, describe)
        report_cuts(cut, total, self.model.config)

    def describe(self, output: Output, **options: Unpack[ResultOptions]) -> Prediction:
        (result,), head = describe_rows(output, **options), output["heads"][0]
        if "sense_logits" in output:
            result["sense"] = best_sense(result["label"], head["subsenses"], output["sense_logits"][0].tolist())
        return result

    def rank(self, output: Output, top_k: int | None, **options: Unpack[ResultOptions]) -> list[Prediction]:
        (result,) = describe_rows(output, **options)
        return ranked_labels(result, top_k)
