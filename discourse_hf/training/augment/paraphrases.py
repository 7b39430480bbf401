"""This module makes paraphrases by sampled back-translation, and stores them in a file.

The method is that of Edunov et al. (2018) and of section 4.3 of Spangher et al. It works with any sequence-to-sequence
model. The file has the settings on its first line, and then one paraphrase on each line.

A paraphrase is looked up by its sentence's text, so it cannot slip out of line with the labels. A sentence that occurs
twice is translated once, and the file serves any corpus that has the same sentences.
"""

import hashlib
import json
import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import torch
from tqdm.auto import tqdm
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from ..._runtime.files import atomic_write, check_same_run
from ...models.collator import normalise
from ...models.errors import UserError
from ...models.precision import has_native_bf16
from ...models.rows import Row, as_document
from ...models.suggestions import check_choice
from ...reading.decoding import decode

logger = logging.getLogger(__name__)

_FORMAT = {"format": "discourse_hf paraphrases", "format_version": 1}
# T5's family is told what to do in words.
_LANGUAGE_NAMES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian", "es": "Spanish", "ru": "Russian"}
_LONGEST_INPUT = 128
_GROWTH, _SLACK = 2.5, 16
# Sentences are sorted by length among this many documents, so an interrupted run leaves whole documents.
_DOCUMENTS_AT_ONCE = 32
Translate = Callable[[list[str]], list[str]]


def _normalised_texts(row: Row) -> list[str]:
    """Return a document's headline, even if it is empty, and its sentences."""
    document = as_document(row)
    return [normalise(text) for text in (document.get("headline") or "", *document["sentences"])]


def texts_of(document: Row) -> list[str]:
    """Return the texts of a document that need paraphrases: its headline and sentences, without the empty ones."""
    return [text for text in _normalised_texts(document) if text]


@dataclass
class Paraphrases:
    """A file of paraphrases.

    `found` maps a normalised sentence and the number of a copy, from 0, to the paraphrase.
    """

    path: Path
    settings: dict[str, object]
    found: dict[tuple[str, int], str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Paraphrases":
        """Read a file of paraphrases. A last line that an interrupted run left incomplete is skipped."""
        if not path.is_file():
            raise UserError(f"there is no file {path}. Make it with: discourse-hf augment CORPUS --output {path}")
        lines = enumerate(decode(path.read_bytes(), str(path)).split("\n"), 1)
        *whole, last = lines
        records = [(number, _parsed(line)) for number, line in whole if line.strip()]
        if (record := _parsed(last[1])) is not None:
            records.append((last[0], record))
        elif records and last[1].strip():
            logger.warning("%s, line %d is incomplete, as after an interrupted run; it is left out", path, last[0])
        header = (records[0][1] if records else None) or {}
        if header.get("format") != _FORMAT["format"]:
            raise UserError(f"{path} was not written by discourse-hf augment. Name another file.")
        if header.get("format_version") != _FORMAT["format_version"]:
            raise UserError(
                f"{path}, line 1: format_version is {header.get('format_version')!r}, and this release reads "
                f"{_FORMAT['format_version']}. Upgrade the package, or restore that line."
            )
        paraphrases = cls(path, {key: value for key, value in header.items() if key not in _FORMAT})
        for number, record in records[1:]:
            match record:
                case {"text": str(text), "copy": int(copy), "paraphrase": str(paraphrase)}:
                    paraphrases.found[normalise(text), copy] = paraphrase
                case _:
                    raise UserError(f"{path}, line {number}: expected text, copy and paraphrase. Delete the line.")
        return paraphrases

    @classmethod
    def open(cls, path: Path, settings: dict[str, object]) -> "Paraphrases":
        """Open a new or an existing file to add to, and refuse one that was made with other settings.

        Nothing is written yet.
        """
        if not path.exists():
            return cls(path, settings)
        paraphrases = cls.read(path)
        check_same_run(path, paraphrases.settings, settings, otherwise="choose another --output")
        return paraphrases

    def rewrite(self) -> None:
        """Write the whole file again, so that `add` can append to it even after an edit or an interrupted run."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(self.path) as partial:
            partial.write_text(json.dumps(_FORMAT | self.settings) + "\n" + _lines(self.found.items()), "ascii")

    def add(self, new: dict[tuple[str, int], str]) -> None:
        """Append new paraphrases to the file."""
        with self.path.open("a", encoding="ascii") as file:
            file.write(_lines(new.items()))
        self.found |= new

    @property
    def copies(self) -> int:
        """The largest number of paraphrases that any sentence has."""
        return max((copy + 1 for _, copy in self.found), default=0)

    def copies_of(self, document: Row, count: int) -> list[dict[str, object]]:
        """Return the `headline` and `sentences` of `count` copies of a document, or no copies if any is incomplete."""
        if not all((text, copy) in self.found for text in texts_of(document) for copy in range(count)):
            return []
        texts = _normalised_texts(document)
        versions = ([text and self.found[text, copy] for text in texts] for copy in range(count))
        return [{"headline": headline, "sentences": sentences} for headline, *sentences in versions]


def _parsed(line: str) -> dict[str, object] | None:
    try:
        record = json.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def _lines(items: Iterable[tuple[tuple[str, int], str]]) -> str:
    # The lines are ASCII, so that a kill cannot cut a character in two.
    return "".join(json.dumps({"text": text, "copy": copy, "paraphrase": new}) + "\n" for (text, copy), new in items)


def load_translation_model(name: str, device: torch.device) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load a translation model onto the device, and return it with its tokenizer."""
    try:
        dtype = torch.bfloat16 if has_native_bf16(device) else torch.float32
        # On a CPU, fused attention for one new token does not use the bf16 instructions.
        attention = "eager" if device.type == "cpu" else None
        model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=dtype, attn_implementation=attention)
        return model.to(device).eval(), AutoTokenizer.from_pretrained(name)
    except ImportError as error:
        raise UserError(f"{name} needs the 'augment' extra. Install it with: pip install sentencepiece") from error
    except (OSError, ValueError) as error:
        raise UserError(
            f"the translation model {name} could not be loaded ({str(error).splitlines()[0]}). "
            "Check --through, or name another with --model."
        ) from error


class Translator:
    """A translator from one language into another.

    A temperature of 0 always takes the likeliest token. Any other temperature samples from all tokens.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        source: str,
        target: str,
        *,
        temperature: float,
    ) -> None:
        self.model, self.tokenizer, self.source = model, tokenizer, source
        self.temperature, self.prompt = temperature, ""
        self.first_token: int | None = None
        if "t5" in model.config.model_type:
            source, target = (_LANGUAGE_NAMES.get(code, code) for code in (source, target))
            self.prompt = f"translate {source} to {target}: "
        elif targets := getattr(tokenizer, "supported_language_codes", None):
            # A Marian model with several target languages would otherwise choose one itself.
            check_choice("target language of the translation model", target, [code.strip("<>") for code in targets])
            self.prompt = f">>{target}<< "
        elif hasattr(tokenizer, "src_lang") and model.config.model_type != "fsmt":
            self.first_token = self._language_token(target)
            self._language_token(source)

    def _language_token(self, code: str) -> int:
        known = self.tokenizer.get_vocab()
        if (token := known.get(f"__{code}__", known.get(code))) is None or token not in self.tokenizer.all_special_ids:
            raise UserError(f"the translation model has no language {code!r}. Use its own codes, such as deu_Latn.")
        return int(token)

    def __call__(self, texts: list[str]) -> list[str]:
        """Translate the texts.

        A translation is "" if the model gave nothing, reached the length limit, or gave too many unknown tokens.
        """
        parts = [self._parts(text) for text in texts]
        done = iter(self._translate([part for text in parts for part in text]))
        translated = [[next(done) for _ in text] for text in parts]
        return [" ".join(text) if all(text) else "" for text in translated]

    def _parts(self, text: str) -> list[str]:
        """Halve a long text at a space, again and again, until each part fits the model."""
        if len(text) < 2 or len(self.tokenizer(text, verbose=False)["input_ids"]) <= _LONGEST_INPUT:
            return [text] if text else []
        middle = space if (space := text.rfind(" ", len(text) // 4, len(text) // 2 + 1)) > 0 else len(text) // 2
        return [*self._parts(text[:middle]), *self._parts(text[middle:].lstrip())]

    def _translate(self, texts: list[str]) -> list[str]:
        if not texts:
            return []
        if self.first_token is not None:
            self.tokenizer.src_lang = self.source
        prompts = [self.prompt + text for text in texts]
        inputs = self.tokenizer(prompts, padding=True, return_tensors="pt", split_special_tokens=True)
        sampling = {"do_sample": True, "temperature": self.temperature, "top_k": 0, "top_p": 1.0}
        generated = self.model.generate(
            **{name: inputs[name].to(self.model.device) for name in ("input_ids", "attention_mask")},
            **(sampling if self.temperature else {"do_sample": False}),
            num_beams=1,
            max_length=int(_GROWTH * inputs["input_ids"].shape[1]) + _SLACK,
            forced_bos_token_id=self.first_token,
            # A forced end would make a translation that was cut off look whole.
            forced_eos_token_id=None,
        )
        end = self.tokenizer.eos_token_id
        outputs: list[list[int]] = [ids[: ids.index(end)] if end in ids else [] for ids in generated[:, 1:].tolist()]
        sound = [ids if ids.count(self.tokenizer.unk_token_id) <= len(ids) / 5 else [] for ids in outputs]
        return [" ".join(self.tokenizer.decode(ids, skip_special_tokens=True).split()) for ids in sound]


@dataclass(frozen=True, kw_only=True)
class BackTranslation:
    """The settings of a back-translation.

    Copy number i goes through the language `through[i % len(through)]`. The name in `model` may contain `{source}` and
    `{target}`.
    """

    model: str
    language: str
    through: list[str]
    temperature: float
    seed: int

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise UserError(f"--temperature is {self.temperature}; it must be 0 or more.")
        if not self.through or self.language in self.through:
            raise UserError(f"--through needs languages other than the text's own, {self.language}, as in de,ru.")

    def routes(self, copies: int, device: torch.device) -> list[tuple[Translate, Translate]]:
        """Load a pair of translators, there and back, for each pivot language that `copies` paraphrases need."""
        load = cache(partial(load_translation_model, device=device))

        def translator(source: str, target: str) -> Translator:
            name = self.model.replace("{source}", source).replace("{target}", target)
            return Translator(*load(name), source, target, temperature=self.temperature)

        return [(translator(self.language, via), translator(via, self.language)) for via in self.through[:copies]]


def back_translate(
    documents: Sequence[Row],
    paraphrases: Paraphrases,
    settings: BackTranslation,
    *,
    copies: int,
    batch_size: int,
    device: torch.device,
) -> Counter[str]:
    """Add the paraphrases that the file lacks, and return their counts.

    `new` counts all that were added. `failed` counts those that could not be translated, and so repeat their sentence.
    `unchanged` counts those that came back as they were.
    """
    batches, counts = list(_batches(documents, copies, batch_size)), Counter[str]()
    missing = [[text for text in texts if (text, copy) not in paraphrases.found] for texts, copy in batches]
    if not any(missing):
        return counts
    routes = settings.routes(copies, device)
    paraphrases.rewrite()
    with tqdm(total=sum(map(len, missing)), desc="Back-translating", unit="sentence", delay=2) as bar:
        for (_, copy), texts in zip(batches, missing, strict=True):
            if texts:
                # Each batch has its own seed, so that a resumed run samples what an unbroken one would have.
                torch.manual_seed(int(hashlib.sha256(repr((settings.seed, copy, texts)).encode()).hexdigest()[:15], 16))
                there, back = routes[copy % len(routes)]
                results = dict(zip(texts, back(there(texts)), strict=True))
                paraphrases.add({(text, copy): result or text for text, result in results.items()})
                counts.update(new=len(texts), failed=list(results.values()).count(""))
                counts.update(unchanged=sum(text == result for text, result in results.items()))
                bar.update(len(texts))
    return counts


def _batches(documents: Sequence[Row], copies: int, size: int) -> Iterator[tuple[list[str], int]]:
    """Yield batches of distinct sentences of similar length, each with the number of the copy to make."""
    seen: set[str] = set()
    for first in range(0, len(documents), _DOCUMENTS_AT_ONCE):
        group = {text for document in documents[first : first + _DOCUMENTS_AT_ONCE] for text in texts_of(document)}
        texts = sorted(group - seen, key=lambda text: (len(text), text))
        seen |= group
        for copy in range(copies):
            yield from ((texts[start : start + size], copy) for start in range(0, len(texts), size))
