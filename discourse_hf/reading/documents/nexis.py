"""Downloads from LexisNexis: the classic layout, and that of Nexis Uni."""

import re
from collections.abc import Iterable
from itertools import groupby

from .clippings import COPYRIGHT, Clipping, Database, date_of, is_date, tidy

_FIELD = re.compile(r"([A-Z][\w-]*(?: [\w-]+)?): ?(.*)")
# Only these count as fields next to the body, since a transcript's paragraphs begin with a name and a colon too.
_ABOVE = re.compile(r"(BYLINE|SECTION|LENGTH|DATELINE|HIGHLIGHT|SOURCE|HEADLINE|AUTOR|RUBRIK|LÄNGE|LONGUEUR):")
_BELOW = re.compile(r"(GRAPHIC|URL|NOTES|CORRECTION(-DATE)?|DOCUMENT-TYPE|JOURNAL-CODE|SUBJECT|TYPE|GRAFIK):")
_END = re.compile(r"(LOAD-DATE|LANGUAGE|PUBLICATION-TYPE|UPDATE|SPRACHE|DATE-CHARGEMENT|LANGUE):")
_UNI_END = re.compile(r"Load-Date:.*|Classification|Graphic")
_COVER = re.compile(r"Date and Time:|Job Number:|User Name:|Documents? \(\d+\)|Client/Matter:|Search (Terms|Type):")
_PAGE = re.compile(r"Page \d+ of \d+")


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
