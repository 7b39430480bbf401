"""Downloads from Factiva, with or without its field codes."""

import re

from .clippings import COPYRIGHT, Clipping, Database, date_of, tidy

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
