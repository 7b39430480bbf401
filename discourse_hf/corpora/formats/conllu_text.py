"""The sentences of a CoNLL-U document, as written and as tokenised."""

from dataclasses import dataclass

import conllu
from conllu.exceptions import ParseException

from ...reading.errors import CorpusError


@dataclass(frozen=True)
class ConlluText:
    title: str
    sentences: list[str]
    tokens: list[list[str]]
    paragraph: list[int]


def parse_conllu_text(text: str, source: str) -> ConlluText:
    try:
        parsed = conllu.parse(text, fields=("id", "form"))
    except (ParseException, ValueError) as error:
        raise CorpusError(f"{source}: not valid CoNLL-U ({error})") from error
    sentences, paragraph, current = [], [], -1
    for number, sentence in enumerate(parsed, 1):
        if not sentence.metadata.get("text"):
            raise CorpusError(f"{source}, sentence {number}: the '# text = ...' line is missing. Add it.")
        current += current < 0 or any(key.startswith("newpar") for key in sentence.metadata)
        sentences.append(sentence.metadata["text"])
        paragraph.append(current)
    # Multiword tokens and empty nodes have tuples for ids, and would repeat text.
    tokens = [[token["form"] for token in sentence if isinstance(token["id"], int)] for sentence in parsed]
    return ConlluText((parsed[0].metadata.get("meta::title") or "") if parsed else "", sentences, tokens, paragraph)
