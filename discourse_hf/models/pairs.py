"""From pairs of spans to the arguments of `RelationClassifier.forward`, and from its output to their results."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .collator import Batch, EncodedWindows, label_index, listed_labels, normalise, stack_windows, tokenise
from .configuration_relation import RelationClassifierConfig
from .errors import UserError
from .losses import IGNORE
from .pair_context import ARROWS, CONTEXT_KEYS, Context, arrow_of, context_of
from .prediction import Predictor, Prepared, Stage, table_rows
from .subsenses import best_sense, sense_indices
from .task import Task, gold_of

logger = logging.getLogger(__name__)

# A token's role. Context and the arrow of a direction count as separators: they are read, and not pooled.
READOUT, ARG1, ARG2, SEPARATOR = range(4)
# A token's id, and its role.
Token = tuple[int, int]
# Two connectives with two senses each.
MOST_SENSES = 4
# Each with its name in text classification.
_ARGUMENTS = {"arg1": "text", "arg2": "text_pair"}


@dataclass(kw_only=True)
class EncodedPair(EncodedWindows):
    """One window. A piece is a token or an argument whose last state is needed; `piece_roles` says what each is."""

    piece_roles: list[int] = field(default_factory=list)
    was_cut: bool = False


def encode_pairs(
    rows: Sequence[Any], tokenizer: PreTrainedTokenizerBase, config: RelationClassifierConfig
) -> list[EncodedPair]:
    """Turn each pair into one window of tokens, with its direction and its context if the model reads those."""
    for row in rows:
        if not isinstance(row, Mapping) or not all(isinstance(row.get(key), str) for key in ("arg1", "arg2")):
            raise UserError(f"a pair is a mapping with the strings 'arg1' and 'arg2'; got {row!r:.80}.")
    firsts = tokenise([row["arg1"] for row in rows], tokenizer)
    # After a mask, the second argument goes on like running text.
    seconds = tokenise([row["arg2"] for row in rows], tokenizer, prefix="" if config.readout == "first" else " ")
    signs = list(ARROWS.values()) if config.reads_direction else []
    arrows = {sign: ids[-1:] for sign, ids in zip(signs, tokenise(signs, tokenizer, prefix=" "), strict=True)}
    limit, pairs = config.argument_tokens, []
    for row, first, second in zip(rows, firsts, seconds, strict=True):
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
    if cut:
        message = "%d of %d pairs have an argument longer than %d tokens, which was cut away from where the two meet"
        logger.warning(message, cut, total, config.argument_tokens)


def stack_pairs(pairs: Sequence[EncodedPair]) -> dict[str, Tensor]:
    return {**stack_windows(pairs), "piece_roles": torch.tensor([role for pair in pairs for role in pair.piece_roles])}


def pair_targets(row: Mapping[str, Any], task: Task) -> dict[str, Tensor]:
    """Return one pair's `labels` (1, 4), `connectives` (1, 1) and `subsenses` (1, 4), filled up with -100."""
    given, place = listed_labels(gold_of(row)) or [], f"task {task['name']!r}, pair {row.get('id', '(no id)')!r}"
    if len(given) > MOST_SENSES:
        raise UserError(f"{place}: {len(given)} labels; a relation has at most {MOST_SENSES}.")
    connectives, subsenses = task.get("connectives", []), task.get("subsenses", [])
    connective = (row.get("connective") or "").lower()
    indices = {
        "labels": ([label_index(label, task["labels"], place) for label in given], MOST_SENSES),
        "connectives": ([connectives.index(connective)] if connective in connectives else [], 1),
        "subsenses": (sense_indices(row.get("senses") or [], subsenses), MOST_SENSES),
    }
    return {key: torch.tensor([(found + [IGNORE] * width)[:width]]) for key, (found, width) in indices.items()}


class PairCollator:
    """Makes one unpadded batch of one task's pairs.

    ```python
    batch = PairCollator(model.tokenizer, model.config)([{"arg1": "It rained.", "arg2": "We stayed in."}])
    logits = model(**batch).logits
    ```

    A row has `arg1` and `arg2`, and may have `labels` (names or indices), `connective`, `senses`, `direction`,
    `arg1_sentence` and `arg2_sentence`.
    """

    def __init__(self, tokenizer: Any, config: RelationClassifierConfig, *, task: str | None = None) -> None:
        self.tokenizer = tokenizer
        self.config = config
        self.task = config.task(task)

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        pairs = encode_pairs(rows, self.tokenizer, self.config)
        report_cuts(sum(pair.was_cut for pair in pairs), len(pairs), self.config)
        batch = Batch(stack_pairs(pairs), task=self.task["name"])
        if any(gold_of(row) is not None for row in rows):
            targets = [pair_targets(row, self.task) for row in rows]
            batch |= {key: torch.cat([target[key] for target in targets]) for key in targets[0]}
        return batch


class PairPredictor(Predictor):
    """An input is a mapping with `arg1` and `arg2`, or with `text` and `text_pair`. Its result is one mapping."""

    noun = "pair"
    embeddings_key = "pair_embeddings"

    def rows_in(self, columns: Mapping[str, Any]) -> list[dict[str, Any]] | None:
        present = {key: columns[key] for key in (*_ARGUMENTS, *_ARGUMENTS.values()) if key in columns}
        if not any(isinstance(values, list) for values in present.values()):
            return None
        further = {key: columns[key] for key in (*CONTEXT_KEYS, "metadata") if isinstance(columns.get(key), list)}
        return table_rows(present | further)

    def prepare(self, item: Any) -> Prepared:
        if isinstance(item, Mapping) and not _ARGUMENTS.keys() & item.keys():
            item = {**item, **{key: item.get(other) for key, other in _ARGUMENTS.items()}}
        return Prepared(item, *encode_pairs([item], self.model.tokenizer, self.model.config))

    def stream(self, batches: Iterable[list[Prepared]], run: Stage, describe: Stage) -> Iterator[Any]:
        cut = total = 0
        for batch in batches:
            cut, total = cut + sum(item.encoded.was_cut for item in batch), total + len(batch)
            yield from super().stream([batch], run, describe)
        report_cuts(cut, total, self.model.config)

    def row_count(self, item: Prepared) -> int:
        return 1

    def describe(self, output: dict[str, Any], **form: Any) -> Any:
        (result,), head = self.described_rows(output, [{}], **form), output["heads"][0]
        if "sense_logits" in output and isinstance(result, dict):
            result["sense"] = best_sense(result["label"], head["subsenses"], output["sense_logits"][0].tolist())
        return result
