"""Dates as archives write them, in any language, and the periods that they fall in."""

import logging
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache
from typing import Any

from ..models.errors import UserError

logger = logging.getLogger(__name__)

# Each period's name sorts in the order of time.
PERIODS: dict[str, Callable[[date], str]] = {
    "year": lambda day: f"{day.year}",
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "month": lambda day: f"{day.year}-{day.month:02}",
    "week": lambda day: "{}-W{:02}".format(*day.isocalendar()),
}
# Without their times, an archive's dates are few enough for dateparser, which takes a millisecond for each.
_TIME = re.compile(
    r"[t\s,]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([ap]\.?m\.?)?\s*(z|utc|gmt)?([+-]\d\d:?(\d\d)?)?|(?<=^\d{8})t?\d{6}z?$"
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?([12]\d{3})")
_FORMAT_HINT = "Write it as 2024-03-31, or name the format, as in --date-format %d/%m/%Y."


def periods_of(cells: Mapping[str, str], period: str, date_format: str | None = None) -> dict[str, str]:
    """`cells` maps each date as written to a place where it stands. A date counts in its own time zone."""
    texts = {cell: _TIME.sub("", cell.lower()).strip() for cell in cells}
    pairs = {cell: (int(m[1]), int(m[2])) for cell, text in texts.items() if (m := _YEAR_LAST.fullmatch(text))}
    # One date such as 25/03/2024 settles the order for the whole column.
    proofs = {first > 12: cell for cell, (first, second) in pairs.items() if (first > 12) != (second > 12)}
    orders = list(proofs) if len(proofs) == 1 else [True, False]
    if date_format is None and len(proofs) == 1 and period != "year":
        logger.warning("dates are read with the %s first, as in %s", "day" if orders[0] else "month", *proofs.values())
    found = {}
    for cell, place in cells.items():
        spans = [_formatted(cell, date_format)] if date_format else [_span(texts[cell], order) for order in orders]
        names = [{PERIODS[period](day) for day in span} for span in spans if span]
        if not names:
            fix = f"It does not fit --date-format {date_format}." if date_format else _FORMAT_HINT
            raise UserError(f"{place}: {cell!r:.60} cannot be read as a date. {fix}")
        if len(names[0]) > 1:
            raise UserError(f"{place}: {cell!r} does not give the {period}. Group by a longer period.")
        if names[0] != names[-1]:
            raise UserError(f"{place}: {cell!r} could have the day or the month first. {_FORMAT_HINT}")
        (found[cell],) = names[0]
    return found


def first_day(name: str) -> date:
    """Of a period, by its name."""
    year, _, part = name.partition("-")
    if part.startswith("W"):
        return date.fromisocalendar(int(year), int(part[1:]), 1)
    return date(int(year), 3 * int(part[1:]) - 2 if part.startswith("Q") else int(part or 1), 1)


def _formatted(cell: str, date_format: str) -> tuple[date, ...]:
    try:
        return (datetime.strptime(cell, date_format).date(),)
    except (ValueError, re.error):
        # A workbook's real dates stand beside those that were left as text.
        return _span(cell[:10], True) if re.match(r"\d{4}-\d\d-\d\d(T|$)", cell) and "%Y-" not in date_format else ()


def day_of(text: str) -> str | None:
    """`2021-03-05` for `5 März 2021`. None if the text does not name one day."""
    days = {*_span(text.lower(), True), *_span(text.lower(), False)}
    return days.pop().isoformat() if len(days) == 1 else None


@lru_cache(maxsize=2**16)
def _span(text: str, day_first: bool) -> tuple[date, ...]:
    """The first and the last day that the text could mean; none if it is no date, or its year is cut short."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d|\d{8}", text):
        with suppress(ValueError):
            return (date.fromisoformat(text),)
    elif len(text) < 100 and (year := re.search(r"(?<!\d)[12]\d{3}(?!\d)", text)):
        order = "YMD" if year.start() == 0 else "DMY" if day_first else "MDY"
        with suppress(ValueError, OverflowError, AttributeError):
            return tuple(_parser(order, end).get_date_data(text).date_obj.date() for end in ("first", "last"))
    return ()


@cache
def _parser(order: str, end: str) -> Any:
    from dateparser.date import DateDataParser  # slow to import

    settings: Any = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["year"], "DATE_ORDER": order}
    return DateDataParser(settings=settings | {"PREFER_DAY_OF_MONTH": end, "PREFER_MONTH_OF_YEAR": end})
