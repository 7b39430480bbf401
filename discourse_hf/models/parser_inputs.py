"""This module turns texts and their annotated relations into the arguments of `DiscourseParser.forward`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .annotated_relations import Relation, annotated_relations, words_of
from .collator import Batch, EncodedWindows, label_index, stack_windows, tokenise
from .configuration_parser import DiscourseParserConfig
from .connectives import word_key
from .losses import IGNORE
from .rows import Row
from .task import Task
from .words import Words

# The encoder reads no more of a word than this, so that a long address or code cannot fill a window.
_MOST_WORD_TOKENS = 12


@dataclass(kw_only=True)
class EncodedText(EncodedWindows):
    """A text's token windows, in which each word is one piece."""

    word_keys: list[int] = field(default_factory=list)
    word_sentences: list[int] = field(default_factory=list)
    is_lexical: list[bool] = field(default_factory=list)


def encode_words(words: Words, tokenizer: PreTrainedTokenizerBase, config: DiscourseParserConfig) -> EncodedText:
    """Pack a text's sentences into windows. Only a sentence that is longer than a window is divided between two."""
    if not words:
        # The encoder needs something to read, and a lone mark yields no relation.
        words = Words(["."], [(0, 0)], [0])
    keys = list(map(word_key, words.forms))
    encoded = EncodedText(word_keys=keys, word_sentences=words.sentences, is_lexical=words.is_lexical)
    tokens, room = _word_tokens(words, tokenizer), config.window_tokens - 2
    windows: list[list[tuple[int, int]]] = [[]]
    for _, group in groupby(range(len(words)), words.sentences.__getitem__):
        sentence = list(group)
        if windows[-1] and len(windows[-1]) + sum(len(tokens[index]) for index in sentence) > room:
            windows.append([])
        elif windows[-1] and words.is_lexical[sentence[0] - 1]:
            # A heading has no full stop to set it off from what follows.
            windows[-1].append((tokenizer.sep_token_id, -1))
        for index in sentence:
            if len(windows[-1]) + len(tokens[index]) > room:
                windows.append([])
            windows[-1] += [(token, index) for token in tokens[index]]
    for window in windows:
        encoded.input_ids += [tokenizer.cls_token_id, *(token for token, _ in window), tokenizer.sep_token_id]
        encoded.token_pieces += [-1, *(index for _, index in window), -1]
        encoded.window_lengths.append(len(window) + 2)
        encoded.window_pieces.append(len({index for _, index in window} - {-1}))
    return encoded


def _word_tokens(words: Words, tokenizer: PreTrainedTokenizerBase) -> list[list[int]]:
    """Return each word's tokens, which for some tokenizers depend on whether a space stands before it."""
    spelt = [(" " if words.follows_space(index) else "", form) for index, form in enumerate(words.forms)]
    known = {}
    for prefix in ("", " "):
        forms = list({form for before, form in spelt if before == prefix})
        for form, ids in zip(forms, tokenise(forms, tokenizer, prefix=prefix), strict=True):
            known[prefix, form] = ids[:_MOST_WORD_TOKENS] or [tokenizer.sep_token_id]
    return [known[word] for word in spelt]


def stack_texts(texts: Sequence[EncodedText]) -> dict[str, Tensor]:
    """Join encoded texts end to end, without padding."""
    names = ("word_keys", "word_sentences", "is_lexical")
    joined = {name: torch.tensor([value for text in texts for value in getattr(text, name)]) for name in names}
    return {**stack_windows(texts), **joined, "word_counts": torch.tensor([len(text.word_keys) for text in texts])}


def parse_targets(row: Row, task: Task) -> dict[str, Tensor]:
    """Return one text's `relations`, their `labels` as 0 or 1 for each sense, and `relation_counts`.

    A relation without a sense has -100 throughout its labels.
    """
    annotated = list(annotated_relations(row, words_of(row), task))
    place = f"task {task['name']!r}, text {row.get('id', '(no id)')!r}"
    labels = torch.full((len(annotated), len(task["labels"])), IGNORE)
    for index, (_, senses) in enumerate(annotated):
        if senses:
            labels[index] = 0
            labels[index, [label_index(sense, task["labels"], place) for sense in senses]] = 1
    relations = torch.tensor([relation for relation, _ in annotated], dtype=torch.long).view(-1, len(Relation._fields))
    return {"relations": relations, "labels": labels, "relation_counts": torch.tensor([len(annotated)])}


class TextCollator:
    """A collator that turns one task's texts into an unpadded batch for the parser.

    ```python
    batch = TextCollator(model.tokenizer, model.config)([{"text": "The plant closed because demand fell."}])
    relations = model(**batch).relations
    ```

    A row has `text`, and may have `relations` and `labels` as the corpus `gdtb_parses` has them.
    """

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, config: DiscourseParserConfig, *, task: str | None = None
    ) -> None:
        self.tokenizer = tokenizer
        self.config = config
        self.task = config.task(task)

    def __call__(self, rows: Sequence[Row]) -> Batch:
        texts = [encode_words(words_of(row), self.tokenizer, self.config) for row in rows]
        batch = Batch(stack_texts(texts), task=self.task["name"])
        if any(row.get("relations") is not None for row in rows):
            targets = [parse_targets(row, self.task) for row in rows]
            batch |= {key: torch.cat([target[key] for target in targets]) for key in targets[0]}
        return batch
