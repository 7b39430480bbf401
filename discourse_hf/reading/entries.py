"""This module defines `Entry`, an article as it was read, before it is split and tagged."""

from dataclasses import dataclass, field

from ..models.errors import UserError
from ..models.splitting import Article, Splitter
from .cells import as_text

MAX_ARTICLE_CHARACTERS = 5_000_000
TOO_LONG = "longer than the limit of {:,} characters for an article. Split it up."


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An article as it was read from a file.

    It has either a `text`, whose body begins at `start`, or `ready` sentences that are already split. `kept` holds the
    columns to pass through. An `extracted` text was taken out of markup or of a larger file, so the user has no copy
    for offsets to refer to.
    """

    id: object
    headline: str = ""
    text: str = ""
    start: int = 0
    ready: Article | None = None
    kept: dict[str, object] = field(default_factory=dict)
    extracted: bool = False

    @property
    def texts(self) -> list[str]:
        """Return the headline, followed by the sentences or by the text."""
        return [self.headline, *(self.ready.sentences if self.ready else [self.text])]

    @property
    def size(self) -> int:
        """Return the length of the article in characters, with its headline."""
        return len(self.headline) + (sum(len(s) + 1 for s in self.ready.sentences) if self.ready else len(self.text))

    @property
    def is_empty(self) -> bool:
        """Return whether the body holds nothing but white space."""
        return not any(map(str.strip, self.ready.sentences if self.ready else [self.text[self.start :]]))

    def opening(self, length: int) -> str:
        """Return at most `length` characters from the start of the body."""
        return (" ".join(self.ready.sentences[:20]) if self.ready else self.text[self.start :])[:length]

    def article(self, splitter: Splitter) -> Article:
        """Return the article in sentences. `splitter` is used only if it is not split yet."""
        try:
            return self.ready or Article.from_text(self.text, splitter, headline=self.headline, start=self.start)
        except ValueError as error:
            raise UserError(f"article {as_text(self.id)!r}: {error}") from error
