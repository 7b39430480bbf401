"""This module reads the text layer of PDF files with PDFium."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ..entries import MAX_ARTICLE_CHARACTERS, TOO_LONG
from ..errors import UnreadableError
from ..sources import SourceFile
from .page_furniture import MARGIN_MARK, Line, Page
from .page_layout import paragraphs_of

logger = logging.getLogger(__name__)

MAX_PAGES = 1000
# A court's stamp may be the only text on a scanned page.
_MAX_STAMP_LENGTH = 250
_MAX_SIDEWAYS_LINES = 3
# PDFium writes U+0002 for a hyphen at the end of a line, and no line break after it.
_LINE = re.compile(r"[^\s\x02][^\r\n\x02]*(?:\x02|(?<=\S))")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_NO_LETTER = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_OCR_ADVICE = "Add a text layer with an OCR program such as OCRmyPDF."


def pdf_text(file: SourceFile) -> str:
    """Return a PDF's paragraphs. Raise `UnreadableError` if it is scanned, encrypted, damaged or too long."""
    try:
        with closing(pdfium.PdfDocument(file.read_bytes())) as document:
            pages, scanned = _read_pages(document, file.name)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
            raise UnreadableError(file.name, "the PDF is encrypted. Save a copy without its password.") from error
        problem = "the PDF is damaged, or the file is no PDF. Download it again, or give it its real extension."
        raise UnreadableError(file.name, problem) from error
    characters = "".join(line.text for page in pages for line in page)
    if not characters or 2 * len(scanned) > len(pages):
        cause = f"{len(scanned)} of its {len(pages)} pages are scanned images" if scanned else "its pages are empty"
        raise UnreadableError(file.name, f"the PDF has no text layer: {cause}. {_OCR_ADVICE}")
    if 4 * len(_NO_LETTER.findall(characters)) > len(characters):
        raise UnreadableError(file.name, f"the PDF's fonts do not say which letters they draw. {_OCR_ADVICE}")
    if scanned:
        listed = ", ".join(map(str, scanned[:10])) + (" and others" if scanned[10:] else "")
        logger.warning("%s: these pages are images without a text layer, and are not read: %s", file, listed)
    return re.sub("[\0-\x08\x0e-\x1f]", "", paragraphs_of(pages))


def _read_pages(document: pdfium.PdfDocument, source: str) -> tuple[list[Page], list[int]]:
    """Return the lines of each page, and the numbers of the pages that are scanned."""
    if len(document) > MAX_PAGES:
        raise UnreadableError(source, f"has {len(document):,} pages, beyond the limit of {MAX_PAGES:,}. Split it up.")
    pages, scanned, size = [], [], 0
    for index in range(len(document)):
        with closing(document[index]) as page, closing(page.get_textpage()) as text:
            if (size := size + text.count_chars()) > MAX_ARTICLE_CHARACTERS:
                raise UnreadableError(source, TOO_LONG.format(MAX_ARTICLE_CHARACTERS))
            if text.count_chars() < _MAX_STAMP_LENGTH and _is_image(page):
                scanned.append(index + 1)
            pages.append(_lines(text))
    return pages, scanned


def _is_image(page: pdfium.PdfPage) -> bool:
    """Return whether pictures cover half of a page. Some scanners cut a page into strips."""
    images = (image.get_bounds() for image in page.get_objects(filter=[pdfium_c.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return bool(2 * area > math.prod(page.get_size()))


def _lines(page: pdfium.PdfTextPage) -> Page:
    """Return a page's lines in the order in which it draws them, without watermarks and stamps that run sideways."""
    # Taken one by one, the characters keep the indices by which PDFium gives their places.
    codes = (pdfium_c.FPDFText_GetUnicode(page.raw, index) for index in range(page.count_chars()))
    text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    text = re.sub("[\uf0b7\uf0a7]", "•", text)  # the bullets of Word's symbol fonts
    spans = [found.span() for found in _LINE.finditer(text)]
    angles = [round(math.degrees(pdfium_c.FPDFText_GetCharAngle(page.raw, start)) / 30) % 12 * 30 for start, _ in spans]
    counts = Counter(angles)
    return [
        line
        for (start, end), angle in zip(spans, angles, strict=True)
        if not angle or counts[angle] > _MAX_SIDEWAYS_LINES or counts[angle] >= counts[0]
        for line in _line_pieces(page, text, start, end, angle)
    ]


def _line_pieces(page: pdfium.PdfTextPage, text: str, start: int, end: int, angle: int) -> Iterator[Line]:
    """Yield the pieces of one line.

    A number that stands well apart at either end is a piece of its own, since it may belong to the margin.
    """
    words = [found.span() for found in re.compile(r"\S+").finditer(text, start, end)]
    cuts = [0, len(words)]
    for cut, mark in ((1, words[0]), (len(words) - 1, words[-1])):
        if len(words) > 1 and MARGIN_MARK.fullmatch(text, *mark):
            before, after = (
                _character_box(page, words[cut - 1][1] - 1, angle),
                _character_box(page, words[cut][0], angle),
            )
            if after.left - before.right > 0.8 * max(before.size, after.size):
                cuts.append(cut)
    for first, stop in pairwise(sorted(set(cuts))):
        left, right = words[first][0], words[stop - 1][1]
        # A footnote's number is smaller and higher than its line, so the middle one of several words is measured.
        samples = [_character_box(page, index, angle) for index, _ in words[first : stop : max(1, (stop - first) // 5)]]
        typical = sorted(samples, key=lambda box: box.size)[len(samples) // 2]
        written = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text[left:right])
        written = re.sub("[\x02\xad]$", "-", written).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        yield Line(
            written,
            _character_box(page, left, angle).left,
            _character_box(page, right - 1, angle).right,
            typical.top,
            typical.size,
        )


def _character_box(page: pdfium.PdfTextPage, index: int, angle: int) -> Line:
    """Return a character's position and font size, on a page that is rotated so that its text is horizontal."""
    left, bottom, right, top = page.get_charbox(index, loose=True)
    sine, cosine = math.sin(math.radians(angle)), math.cos(math.radians(angle))
    along = [x * cosine - y * sine for x in (left, right) for y in (bottom, top)]
    down = [-x * sine - y * cosine for x in (left, right) for y in (bottom, top)]
    matrix = pdfium_c.FS_MATRIX()
    pdfium_c.FPDFText_GetMatrix(page.raw, index, matrix)
    size = abs(pdfium_c.FPDFText_GetFontSize(page.raw, index)) * math.hypot(matrix.c, matrix.d)
    return Line("", min(along), max(along), max(down), max(1, round(size, 1)))
