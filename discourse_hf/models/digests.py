"""This module reduces a text to its letters, and makes the digests that earlier releases kept of training documents."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, islice

OPENING_LETTERS = 200
_NOT_A_LETTER = re.compile(r"[\W_]+")


def letters_of(text: str) -> str:
    """Return the letters and digits alone, in lower case, so that other quotes and spaces make no difference."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", text).casefold())


def article_digests(sentences: Iterable[str]) -> list[str]:
    """Return the digests of a document's first 200 letters and, if it has them, of its second 200.

    Models of earlier releases know their training documents by these alone.
    """
    opening = "".join(islice(chain.from_iterable(map(letters_of, sentences)), 2 * OPENING_LETTERS))
    stretches = [opening[:OPENING_LETTERS]]
    if len(opening) == 2 * OPENING_LETTERS:
        stretches.append(opening[OPENING_LETTERS:])
    return [hashlib.blake2b(stretch.encode(), digest_size=6).hexdigest() for stretch in stretches if stretch]
