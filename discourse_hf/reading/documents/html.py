"""HTML as paragraphs of plain text: a fragment in a table's cell, or a whole page."""

import logging
import re
from itertools import accumulate
from typing import Any

from selectolax.lexbor import LexborHTMLParser

logger = logging.getLogger(__name__)

# The parser takes quadratic time in the depth.
MAX_DEPTH = 2000

_BLOCKS = "p|div|h[1-6]|ul|ol|li|dl|dt|dd|blockquote|pre|table|tr|td|th|hr|article|section|main|header|footer|figure"
_BLOCKS += "|figcaption|caption|address|aside|nav|details|summary|center|body|html"
_INLINE = "a|b|i|u|em|strong|span|font|small|sup|sub|cite|mark|time"
_BLOCK = re.compile(_BLOCKS)
_UNSEEN = ["head", "script", "style", "noscript", "template", "svg", "iframe", "select", "button"]
_FURNITURE = "nav, aside, footer, [role=navigation], [hidden]"
_ATTRIBUTES = r"(?:\s[^<>]{0,2000}+)?/?>"
_CERTAIN = re.compile(
    rf"\A\s*+(?:<!doctype html|<!--|<(?:{_BLOCKS}|img|br){_ATTRIBUTES}(?!\s++(?-i:[a-z])))"
    rf"|</(?:{_BLOCKS})>\s*+<(?:{_BLOCKS})\b",
    re.IGNORECASE,
)
# A tag at work hugs the text that it marks; one that is talked about stands between spaces.
_LIKELY = re.compile(
    rf"<({_INLINE}|{_BLOCKS}){_ATTRIBUTES}(?:[^<\s][^<]{{0,5000}}+|(?=<))(?:</\1>|<(?:{_INLINE}|br|img)\b)"
    rf"|[^\s\"'`(“‘]<br ?/?>|[.!?]\s*+<(?:br ?/?|p)>|<(?:a\s++href|img\s++src)=",
    re.IGNORECASE,
)
_ABOUT_MARKUP = re.compile(r"(?i)(?<![\w./=\"-])(?:tags?|elements?|html|markup)\b(?![/=>])")
_NESTING = re.compile(r"<(/?)(?!(?:p|li|d[dt]|t[rdh]|[bh]r|img|meta|link|input|option|source)\b)[a-z]", re.IGNORECASE)
_PAGE_FIELDS = {
    "date": "meta[property='article:published_time'], meta[name=date], meta[itemprop=datePublished], time[datetime]",
    "outlet": "meta[property='og:site_name']",
    "byline": "meta[name=author]",
}


def is_html(text: str) -> bool:
    """Prose that only mentions a tag is not."""
    return "<" in text and bool(_CERTAIN.search(text) or (_LIKELY.search(text) and not _ABOUT_MARKUP.search(text)))


def fragment_text(markup: str) -> str:
    tree = _parse(markup)
    # Blog software stores paragraphs as blank lines, with tags only inside them.
    return _text(tree.body, keep_breaks=tree.css_first("p, div") is None)


class Page:
    """`text` is everything that the page shows."""

    def __init__(self, markup: str) -> None:
        self._markup = markup
        self._tree = tree = _parse(markup)
        named = {name: tree.css_first(selector) for name, selector in _PAGE_FIELDS.items()}
        self.fields = {
            name: node.attributes.get("content") or node.attributes.get("datetime") or ""
            for name, node in named.items()
            if node
        }
        title = tree.css_first("title")
        self._title = " ".join(title.text().split()) if title else ""
        self.text = _text(tree.body)

    def article(self) -> tuple[str, str]:
        """The headline and the body, without the site around them."""
        tree = self._tree
        marked = (tree.css(selector) for selector in ("[itemprop=articleBody]", "article"))
        root = next((nodes[0] for nodes in marked if len(nodes) == 1), None)
        heading = (root and root.css_first("h1")) or tree.css_first("article h1, main h1") or tree.css_first("h1")
        headline = " ".join(_text(heading).split()) or self._title
        text = None
        if root is None and tree.css_first(f"{_FURNITURE}, li > a, div > a"):
            text = _main_text(self._markup)
        if not text:
            root = root or tree.css_first("main") or tree.body
            for node in reversed(root.css(_FURNITURE)) if root else ():
                if node != root:
                    node.decompose()
            text = _text(root)
        paragraphs = text.split("\n\n")
        titles = [index for index, paragraph in enumerate(paragraphs[:5]) if " ".join(paragraph.split()) == headline]
        return headline, "\n\n".join(part for index, part in enumerate(paragraphs) if index not in titles[:1])


def _main_text(markup: str) -> str | None:
    try:
        import trafilatura
    except ImportError:
        logger.warning("a web page's menus may be tagged with its article. To leave them out: pip install trafilatura")
        return None
    found = trafilatura.extract(markup, include_comments=False, include_tables=False)
    return found and "\n\n".join(filter(None, map(str.strip, found.split("\n"))))


def _parse(markup: str) -> LexborHTMLParser:
    steps = (-1 if tag[1] else 1 for tag in _NESTING.finditer(markup))
    if any(depth > MAX_DEPTH for depth in accumulate(steps, lambda depth, step: max(0, depth + step))):
        raise ValueError(f"its HTML is nested beyond the limit of {MAX_DEPTH:,} levels. Save it as plain text.")
    return LexborHTMLParser(markup.encode("utf-8", "replace").decode())


def _text(root: Any, *, keep_breaks: bool = False) -> str:
    """A blank line follows each block, and a line break each `<br>`."""
    parts: list[str] = []
    stack: list[tuple[Any, bool]] = [(root, keep_breaks)] if root else []
    while stack:
        node, keep = stack.pop()
        if node is None:
            parts.append("\n\n")
        elif node.tag == "-text":
            parts.append(node.text_content if keep else re.sub(r"[\r\n]", " ", node.text_content))
        elif node.tag == "br":
            parts.append("\n")
        elif node.tag and node.tag not in _UNSEEN:
            edge = [(None, keep)] if _BLOCK.fullmatch(node.tag) else []
            inside = [(child, keep or node.tag == "pre") for child in node.iter(include_text=True)]
            stack += [*edge, *reversed(inside), *edge]
    lines = "\n".join(" ".join(line.split()) for line in "".join(parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", lines).strip()
