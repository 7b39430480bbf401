"""What the downloads of news databases share: many articles in one file, each with lines about it."""

import contextlib
import datetime
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"(?:[^\W\d]+,? )??(?:(?P<month>[^\W\d]{3,})\.? (?P<day>\d\d?),"
    r"|(?P<early_day>\d\d?)\.? (?:de )?(?P<late_month>[^\W\d]{3,})\.?(?: de)?"
    rf"|(?:{'|'.join(_MONTHS)}|spring|summer|fall|autumn|winter)[a-z/-]*,?) (?P<year>(?:19|20)\d\d)\b",
    re.IGNORECASE,
)
COPYRIGHT = re.compile(r"(?i)copyright\b|©|\(c\)|.*\ball rights reserved\W*$")


@dataclass(frozen=True, kw_only=True)
class Clipping:
    """`body` holds lines. `fields` always has `date`, `outlet` and `byline`, and whatever else the download names."""

    headline: str
    body: Sequence[str]
    fields: dict[str, str] = field(default_factory=dict)
    id: str | None = None


@dataclass(frozen=True, kw_only=True)
class Database:
    """`border` is the first line of each article if `opens`, and otherwise the last. `sign` is another line of each.

    `parse` gets an article's lines and whether they may be hard-wrapped. It raises ValueError for another layout.
    """

    name: str
    sign: re.Pattern[str]
    border: re.Pattern[str]
    opens: bool
    parse: Callable[[list[str], bool], Clipping]

    def wrote(self, lines: Sequence[str]) -> bool:
        short = [tidy(line) for line in lines if len(line) < 200]
        borders = sum(1 for line in short if self.border.fullmatch(line))
        return borders > 1 or (borders == 1 and any(map(self.sign.fullmatch, short)))

    def blocks(self, lines: Iterable[str], limit: int) -> Iterator[tuple[int, list[str], str]]:
        """Each article's first line number, its lines, and what is wrong with it. A cover page is none."""
        block: list[str] = []
        first, size, inside = 1, 0, not self.opens

        def problem() -> str:
            return f"longer than the limit of {limit:,} characters for an article." if size > limit else ""

        for number, line in enumerate(lines, 1):
            is_border = len(line) < 200 and self.border.fullmatch(tidy(line))
            if not (is_border and self.opens) and (size := size + len(line) + 1) <= limit:
                block.append(line.rstrip().replace("\ufeff", ""))
            if is_border:
                if inside:
                    yield first, block, problem()
                block, first, size, inside = [], number + (not self.opens), 0, True
        if self.opens:
            yield first, block, problem()
        elif any(self.sign.fullmatch(tidy(line)) for line in block):
            yield first, block, "the file ends inside this article. Download it again."


def tidy(line: str) -> str:
    return " ".join(line.replace("\ufeff", "").split())


def is_date(line: str) -> bool:
    return len(line) < 100 and bool(_DATE.match(line))


def date_of(line: str) -> str:
    """As `2019-05-06` where the line gives a day in English, and otherwise as it is written."""
    if match := _DATE.match(line):
        month = (match["month"] or match["late_month"] or "")[:3].lower()
        with contextlib.suppress(ValueError):
            day = int(match["day"] or match["early_day"] or 0)
            return datetime.date(int(match["year"]), _MONTHS.index(month) + 1, day).isoformat()
    return line
