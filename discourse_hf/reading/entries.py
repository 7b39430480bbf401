"""One article as it was read, before it is split and tagged."""

import datetime
import json
import math
from dataclasses import dataclass, field
from typing import Any

from ..models.articles import Article
from ..models.splitting import Splitter

MAX_ARTICLE_CHARACTERS = 5_000_000


@dataclass(frozen=True, kw_only=True)
class Entry:
    """Either `text`, whose body begins at `start`, or `ready` sentences. `kept` holds the columns to pass through."""

    id: Any
    headline: str = ""
    text: str = ""
    start: int = 0
    ready: Article | None = None
    kept: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.headline) + (sum(len(s) + 1 for s in self.ready.sentences) if self.ready else len(self.text))

    def article(self, splitter: Splitter) -> Article:
        return self.ready or Article.from_text(self.text, splitter, headline=self.headline, start=self.start)


def as_json_value(value: Any) -> Any:
    """A cell of any format as something that JSON can hold. A missing number becomes null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): as_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_value(item) for item in value]
    if isinstance(value, datetime.datetime) and value.time() == datetime.time() and value.tzinfo is None:
        return value.date().isoformat()  # how a spreadsheet stores a plain date
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def as_text(value: Any) -> str:
    value = as_json_value(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
