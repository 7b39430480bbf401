"""Measure how much of the text read from saved web pages is not their article, and how much of the article is lost.

    pip download --no-deps --no-binary newspaper4k newspaper4k==0.9.6 && tar xzf newspaper4k-0.9.6.tar.gz
    python benchmarks/web_pages.py newspaper4k-0.9.6/tests/data

The folder holds html/NAME.html, each with the text that is expected of it in txt/NAME.txt. Only letters and digits are
compared. A sentence is extra if the expected text lacks it, and an expected paragraph is lost unless it is read whole.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import trafilatura
from results_file import save_results

from discourse_hf.models.splitting import split_sentences
from discourse_hf.reading.articles import ReadOptions, read_entries
from discourse_hf.reading.entries import Entry
from discourse_hf.reading.inputs import find_inputs


def letters(text: str) -> str:
    """Return a text's letters and digits, in lower case."""
    return re.sub(r"\W", "", text).lower()


def own(page: Path) -> str:
    """Return a page's text as this package reads it."""
    (entry,) = read_entries(find_inputs([str(page)], scratch=page.parent), ReadOptions())
    return entry.text if isinstance(entry, Entry) else ""


def plain_trafilatura(page: Path) -> str:
    """Return a page's text as trafilatura reads it by default."""
    return (trafilatura.extract(page.read_bytes(), include_comments=False) or "").replace("\n", "\n\n")


def score(read: Callable[[Path], str], pages: dict[Path, str]) -> dict[str, float]:
    """Count the extra sentences and the lost paragraphs of one way to read the pages."""
    counts: Counter[str] = Counter()
    for page, expected in pages.items():
        text = read(page)
        sentences = [found for start, end in split_sentences(text) if (found := letters(text[start:end]))]
        paragraphs = list(filter(None, map(letters, expected.split("\n"))))
        counts.update(sentences=len(sentences), extra=sum(part not in "".join(paragraphs) for part in sentences))
        counts.update(paragraphs=len(paragraphs), lost=sum(part not in "".join(sentences) for part in paragraphs))
    return {
        **counts,
        "extra_percent": round(100 * counts["extra"] / counts["sentences"], 1),
        "lost_percent": round(100 * counts["lost"] / counts["paragraphs"], 1),
    }


def main(folder: Path) -> None:
    texts = {page: folder / "txt" / f"{page.stem}.txt" for page in sorted(folder.glob("html/*.html"))}
    pages = {page: text.read_text(encoding="utf-8") for page, text in texts.items() if text.exists()}
    figures = {"discourse_hf": score(own, pages), "trafilatura's defaults": score(plain_trafilatura, pages)}
    save_results("web_pages", {"pages": len(pages), "trafilatura": trafilatura.__version__, **figures})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
