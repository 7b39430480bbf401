"""Sampled back-translation (Edunov et al. 2018), as in section 4.3 of Spangher et al."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from tqdm.auto import tqdm

from .paraphrases import Paraphrases, texts_of
from .translator import Translator, load_translation_model

# Sentences are sorted by length among this many documents, so an interrupted run leaves whole documents.
_DOCUMENTS_AT_ONCE = 32

Translate = Callable[[list[str]], list[str]]


@dataclass(frozen=True, kw_only=True)
class BackTranslation:
    """Copy number i goes through the language `through[i % len(through)]`. `model` may hold {source} and {target}."""

    model: str
    language: str
    through: list[str]
    temperature: float
    seed: int

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise ValueError(f"--temperature is {self.temperature}; it must be 0 or more.")
        if not self.through or self.language in self.through:
            raise ValueError(f"--through needs languages other than the text's own, {self.language}, as in de,ru.")

    def routes(self, copies: int, device: torch.device) -> list[tuple[Translate, Translate]]:
        """The way there and the way back, for each language that is needed."""
        load = cache(partial(load_translation_model, device=device))

        def translator(source: str, target: str) -> Translator:
            name = self.model.replace("{source}", source).replace("{target}", target)
            return Translator(*load(name), source, target, temperature=self.temperature)

        return [(translator(self.language, via), translator(via, self.language)) for via in self.through[:copies]]


def back_translate(
    documents: Sequence[Mapping[str, Any]],
    paraphrases: Paraphrases,
    settings: BackTranslation,
    *,
    copies: int,
    batch_size: int,
    device: torch.device,
) -> Counter[str]:
    """Add what `paraphrases` lacks. Counts the `new` ones, those among them that `failed` and so repeat their
    sentence, and those that came back `unchanged`."""
    batches, counts = list(_batches(documents, copies, batch_size)), Counter[str]()
    missing = [[text for text in texts if (text, copy) not in paraphrases.found] for texts, copy in batches]
    if not any(missing):
        return counts
    routes = settings.routes(copies, device)
    paraphrases.rewrite()
    with tqdm(total=sum(map(len, missing)), desc="Back-translating", unit="sentence", delay=2) as bar:
        for (_, copy), texts in zip(batches, missing, strict=True):
            if texts:
                # A seed for each batch, so that a resumed run samples what an unbroken one would have.
                torch.manual_seed(int(hashlib.sha256(repr((settings.seed, copy, texts)).encode()).hexdigest()[:15], 16))
                there, back = routes[copy % len(routes)]
                results = dict(zip(texts, back(there(texts)), strict=True))
                paraphrases.add({(text, copy): result or text for text, result in results.items()})
                counts.update(new=len(texts), failed=list(results.values()).count(""))
                counts.update(unchanged=sum(text == result for text, result in results.items()))
                bar.update(len(texts))
    return counts


def _batches(documents: Sequence[Mapping[str, Any]], copies: int, size: int) -> Iterator[tuple[list[str], int]]:
    seen: set[str] = set()
    for first in range(0, len(documents), _DOCUMENTS_AT_ONCE):
        group = {text for document in documents[first : first + _DOCUMENTS_AT_ONCE] for text in texts_of(document)}
        texts = sorted(group - seen, key=lambda text: (len(text), text))
        seen |= group
        for copy in range(copies):
            yield from ((texts[start : start + size], copy) for start in range(0, len(texts), size))
