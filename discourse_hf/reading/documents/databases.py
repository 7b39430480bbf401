"""The downloads of news databases, with many articles in one file: LexisNexis, Nexis Uni and Factiva."""

import contextlib
import datetime
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"(?:[^\W\d]+,? )??(?:(?P<month>[^\W\d]{3,})\.? (?P<day>\d\d?),"
    r"|(?P<early_day>\d\d?)\.? (?:de )?(?P<late_month>[^\W\d]{3,})\.?(?: de)?"
    rf"|(?:{'|'.join(_MONTHS)}|spring|summer|fall|autumn|winter)[a-z/-]*,?) (?P<year>(?:19|20)\d\d)\b",
    re.IGNORECASE,
)
COPYRIGHT = re.compile(r"(?i)copyright\b|©|\(c\)|.*\ball rights reserved\W*$")
_FIELD = re.compile(r"([A-Z][\w-]*(?: [\w-]+)?): ?(.*)")
# Only these count as fields next to the body, since a transcript's paragraphs begin with a name and a colon too.
_ABOVE = re.compile(r"(BYLINE|SECTION|LENGTH|DATELINE|HIGHLIGHT|SOURCE|HEADLINE|AUTOR|RUBRIK|LÄNGE|LONGUEUR):")
_BELOW = re.compile(r"(GRAPHIC|URL|NOTES|CORRECTION(-DATE)?|DOCUMENT-TYPE|JOURNAL-CODE|SUBJECT|TYPE|GRAFIK):")
_END = re.compile(r"(LOAD-DATE|LANGUAGE|PUBLICATION-TYPE|UPDATE|SPRACHE|DATE-CHARGEMENT|LANGUE):")
_UNI_END = re.compile(r"Load-Date:.*|Classification|Graphic")
_COVER = re.compile(r"Date and Time:|Job Number:|User Name:|Documents? \(\d+\)|Client/Matter:|Search (Terms|Type):")
_PAGE = re.compile(r"Page \d+ of \d+")
_WORDS = re.compile(r"(?:WC )?\d[\d,. ]* (?:words|Wörter|mots|palabras|parole|palavras)")
_BORDER = re.compile(r"(?:AN )?Do[ck]umento? (\w{3,12}?\d{8}\w{6,12})")
_TIME = re.compile(r"\d\d?:\d\d\b.{0,12}")
_LANGUAGE = re.compile("English|German|Deutsch|French|Français|Spanish|Español|Italian|Italiano|Portuguese|Português")
_NAMES = re.compile(r"(?:(?:[A-ZÀ-Þ][\w.'’-]*|and|in|de|van|von|&)[,;]?(?: |$))+")
# In the order in which they stand.
_CODES = "SE|HD|CR|BY|WC|PD|ET|SN|SC|NGC|GC|ED|PG|VOL|LA|CY|LP|TD|CT|RF|ART|CO|IN|NS|RE|IPC|IPD|PUB|AN"
_CODED = re.compile(rf"({_CODES})(?: (.*))?")
_FIELD_NAMES = {"SE": "section", "BY": "byline", "WC": "length", "SN": "outlet", "LA": "language", "NS": "subject"}
_MOST_HEAD_LINES = 12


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


def _fields(lines: Iterable[str]) -> dict[str, str]:
    """A line without a name continues the field above."""
    found: dict[str, list[str]] = {}
    value: list[str] = []
    for line in lines:
        if match := _FIELD.match(line):
            value = found.setdefault(match[1].lower().replace("-", "_"), [])
            line = match[2]
        elif COPYRIGHT.match(line):
            value = []
        value.append(line)
    return {name: " ".join(parts).strip() for name, parts in found.items()}


def _classic(lines: list[str], wrapped: bool) -> Clipping:
    """The outlet, the date, perhaps an edition, the headline, fields, the body, more fields and a copyright line."""
    runs = [list(run) for filled, run in groupby(lines, key=bool) if filled]
    spaced = wrapped and len(runs) > 2
    paragraphs = runs if spaced else [[line] for line in lines if line]
    texts = [tidy(" ".join(paragraph)) for paragraph in paragraphs]
    dated = next(
        (index for index, lines in enumerate(paragraphs[:6]) if any(is_date(tidy(line)) for line in lines)), -1
    )
    above = next((index for index, text in enumerate(texts[: dated + 8]) if _ABOVE.match(text)), None)
    if above is None and dated < 0:
        raise ValueError("it has neither a date nor a LENGTH line")
    titles = [text for text in texts[dated + 1 : above or dated + 2] if not re.search(r"(?i)\bedition\b.{0,20}$", text)]
    start = dated + 2 if above is None else above
    while start < len(texts) and _ABOVE.match(texts[start]):
        start += 1
    end = next((index for index in range(start, len(texts)) if _END.match(texts[index])), len(texts))
    while end > start and (_BELOW.match(texts[end - 1]) or (end >= len(texts) - 1 and COPYRIGHT.match(texts[end - 1]))):
        end -= 1
    head = [tidy(line) for paragraph in paragraphs[: dated + 1] for line in paragraph]
    date = next(filter(is_date, head), "")
    fields = _fields([*texts[above or start : start], *texts[end:]])
    outlet = next((line for line in head if line != date and not COPYRIGHT.match(line)), "")
    return Clipping(
        headline=fields.get("headline") or (" ".join(titles) if spaced else "".join(titles[-1:])),
        body=[line for paragraph in paragraphs[start:end] for line in paragraph + ([""] if spaced else [])],
        fields={"byline": fields.get("autor", ""), **fields, "date": date_of(date), "outlet": outlet},
    )


def _uni(lines: list[str], wrapped: bool) -> Clipping:
    """The headline, the outlet, the date, a copyright line, fields, `Body`, the body and more fields."""
    lines = [line for line in lines if not _PAGE.fullmatch(tidy(line))]
    texts = list(map(tidy, lines))
    if "Body" not in texts:
        raise ValueError("it has no line 'Body'")
    start = texts.index("Body") + 1
    end = next((index for index in range(start, len(texts)) if _UNI_END.fullmatch(texts[index])), len(texts))
    head = list(filter(None, texts[: start - 1]))
    # The first article follows a cover page, so its lines are counted back from its date.
    cover = max((index for index, text in enumerate(head) if _COVER.match(text)), default=-1)
    marks = (index for index in range(cover + 3, len(head)) if re.match("Copyright |Length:|Section:", head[index]))
    mark = next(marks, len(head))
    dated = next((index for index in range(mark - 1, max(mark - 5, cover + 1), -1) if is_date(head[index])), mark - 1)
    if dated < 1:
        raise ValueError("it has no outlet and date above 'Body'")
    below = (
        f"Graphic: {text[7:]}" if text == "Graphic" else text for text in texts[end:-1] if text != "Classification"
    )
    fields = _fields(head[dated + 1 :]) | _fields(filter(None, below))
    return Clipping(
        headline=" ".join(head[0 if cover < 0 else dated - 2 : dated - 1]),
        body=lines[start : min(end, len(lines) - 1)],
        fields={"byline": "", **fields, "date": date_of(head[dated]), "outlet": head[dated - 1]},
    )


CLASSIC = Database(
    name="Nexis",
    sign=re.compile(r"(LENGTH|LOAD-DATE|LÄNGE|LONGUEUR):.*"),
    border=re.compile(r"(?i)(FOCUS - )?\d+ of \d+ DOCUMENTS?|Do[ck]ument \d+ (von|de|of) \d+"),
    opens=True,
    parse=_classic,
)
UNI = Database(name="Nexis Uni", sign=re.compile("Body"), border=re.compile("End of Document"), opens=False, parse=_uni)


def _parse(lines: list[str], wrapped: bool) -> Clipping:
    *texts, last = map(tidy, lines)
    border = _BORDER.fullmatch(last)
    identifier = border[1] if border else None
    codes = {match[1] for match in map(_CODED.fullmatch, texts) if match}
    return _coded(texts, identifier) if {"HD", "PD", "SN"} <= codes else _plain(lines[:-1], texts, identifier)


def _plain(lines: list[str], texts: list[str], identifier: str | None) -> Clipping:
    """Perhaps a section, the headline, perhaps a byline, the length, the date, the outlet and more, then the body."""
    counted = next((index for index, text in enumerate(texts) if _WORDS.fullmatch(text)), None)
    if counted is None:
        raise ValueError("it has no line with its number of words")
    above = [text for text in texts[:counted] if text and not re.fullmatch(r"Page \d+ of \d+.*", text)]
    byline = ""
    if len(above) > 1:
        set_apart = bool(texts[counted - 1]) and not texts[counted - 2]
        is_name = _NAMES.fullmatch(above[-1][:100]) and (len(above) > 2 or above[-2].count(" ") > 0)
        if set_apart or re.match(r"(?i)(by|von|par|por) ", above[-1]) or (is_name and texts[counted - 1]):
            byline = above.pop()
    below = [index for index in range(counted + 1, len(texts)) if texts[index]][:_MOST_HEAD_LINES]
    details = [index for index in below if not _TIME.fullmatch(texts[index])]
    if len(details) < 2:
        raise ValueError("it has no date and outlet")
    language = next((index for index in details[2:] if _LANGUAGE.fullmatch(texts[index])), None)
    # The copyright line follows the language, and ends the lines about the article.
    after = [index for index in details[2:] if language is None or index > language]
    rights = next((index for index in after[: 1 if language else None] if COPYRIGHT.search(texts[index][:300])), None)
    end = (
        rights or language or next((index for index in details[1:] if texts[index + 1 : index + 2] == [""]), details[1])
    )
    while rights and end + 1 < len(texts) and re.fullmatch(r"(?i).{0,60}\breserved\W*", texts[end + 1]):
        end += 1
    fields = {"date": date_of(texts[details[0]]), "outlet": texts[details[1]], "byline": byline}
    fields |= {
        "section": "".join(above[-2:-1]),
        "length": texts[counted],
        "language": texts[language] if language else "",
    }
    return Clipping(id=identifier, headline="".join(above[-1:]), body=lines[end + 1 :], fields=fields)


def _coded(texts: list[str], identifier: str | None) -> Clipping:
    """Each field follows its code, on the same line or the next."""
    values: dict[str, list[str]] = {}
    code = ""
    for text in texts:
        if (match := _CODED.fullmatch(text)) and match[1] not in values and _may_follow(match[1], match[2], code):
            code, text = match[1], match[2] or ""
        values.setdefault(code, []).append(text)
    joined = {code: tidy(" ".join(lines)) for code, lines in values.items()}
    fields = {name: joined.get(code, "") for code, name in _FIELD_NAMES.items()} | {
        "date": date_of(joined.get("PD", ""))
    }
    body = [*values.get("LP", ()), "", *values.get("TD", ())]
    return Clipping(id=identifier, headline=joined.get("HD", ""), body=body, fields=fields)


def _may_follow(code: str, value: str | None, current: str) -> bool:
    """A paragraph of the body can begin with `IN` or `BY` too."""
    if current not in ("LP", "TD"):
        return True
    is_index = code not in ("CO", "IN", "NS", "RE") or value is None or bool(re.match(r"\w+ ?: ", value))
    return is_index and code in _CODES.partition(f"|{current}|")[2].split("|")


FACTIVA = Database(name="Factiva", sign=_WORDS, border=_BORDER, opens=False, parse=_parse)
