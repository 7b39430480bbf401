"""NewsDiscourse's article files: `URL`, `DATE/`, `H` and `S<n>` lines, with blank lines between paragraphs."""

import re
from dataclasses import dataclass, field

from ...reading.errors import CorpusError


@dataclass
class NewsArticle:
    """`sentences`, `paragraph` and `offsets` run in step; the keys of `sentences` are the markers `S<n>`."""

    url: str = ""
    headline: str = ""
    sentences: dict[str, str] = field(default_factory=dict)
    paragraph: list[int] = field(default_factory=list)
    offsets: list[tuple[int, int]] = field(default_factory=list)


def parse_news_article(text: str, source: str) -> NewsArticle:
    article = NewsArticle()
    paragraph, after_break, line_end = -1, True, -1
    for number, line in enumerate(text.split("\n"), 1):
        line_end += len(line) + 1
        marker, rest = [*line.strip().split(maxsplit=1), "", ""][:2]
        if not marker:
            after_break = True
        elif marker == "URL":
            article.url = rest
        elif marker == "H":
            article.headline = rest
        elif re.fullmatch(r"S\d+", marker):
            if marker in article.sentences:
                raise CorpusError(f"{source}, line {number}: {marker} occurs twice. Number each sentence once.")
            paragraph, after_break = paragraph + after_break, False
            end = line_end - (len(line) - len(line.rstrip()))
            article.sentences[marker] = rest
            article.paragraph.append(paragraph)
            article.offsets.append((end - len(rest), end))
        elif marker != "DATE/":
            raise CorpusError(
                f"{source}, line {number}: a line starts with URL, DATE/, H or S<n>, not {marker[:30]!r}."
            )
    return article
