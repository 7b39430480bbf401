"""This module reads Word documents (.docx)."""

import io
import zipfile
import zlib
from itertools import islice

from docx.oxml import parse_xml
from docx.oxml.ns import qn

from ..errors import UnreadableError
from ..sources import MAX_FILE_BYTES, check_unpacked_size

_PARAGRAPH, _RUN = qn("w:p"), qn("w:r")
_LIMITS = {"paragraphs": (_PARAGRAPH, 100_000), "runs of text": (_RUN, 500_000)}
# These elements repeat text. One is a fallback for old programs, and the other marks where text was moved from.
_COPIES = ("{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback", qn("w:moveFrom"))
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, SyntaxError, ValueError, LookupError, AttributeError)


def docx_paragraphs(data: bytes, source: str) -> tuple[list[str], bool]:
    """Return the text of each paragraph, and whether the first paragraph is styled as a title.

    Paragraphs in tables are included, and tracked changes are accepted. Headers, footers, footnotes and comments are
    left out, since they are not part of the article.
    """
    try:
        check_unpacked_size(archive := zipfile.ZipFile(io.BytesIO(data)), source, MAX_FILE_BYTES)
        # Only the part with the text is opened, so a picture that is missing does no harm.
        parts = parse_xml(archive.read("_rels/.rels"))
        main = [part.get("Target") for part in parts if part.get("Type", "").endswith("/officeDocument")]
        body = parse_xml(archive.read(main[0].lstrip("/"))).body
        for name, (tag, limit) in _LIMITS.items():
            if next(islice(body.iter(tag), limit, None), None) is not None:
                raise UnreadableError(source, f"has more than the limit of {limit:,} {name}. Split it up.")
        for copy in list(body.iter(*_COPIES)):
            copy.getparent().remove(copy)
        paragraphs = list(body.iter(_PARAGRAPH))
        # A text box lies inside a paragraph, and has paragraphs of its own.
        texts = [
            "".join(run.text for run in paragraph.iter(_RUN) if next(run.iterancestors(_PARAGRAPH)) is paragraph)
            for paragraph in paragraphs
        ]
        style = next((paragraph.style for paragraph, text in zip(paragraphs, texts, strict=True) if text.strip()), None)
    except UnreadableError:
        raise
    except _DAMAGE as error:
        problem = f"not a whole .docx document ({str(error)[:80]}). Save it again as .docx, without a password."
        raise UnreadableError(source, problem) from error
    return texts, style in ("Title", "Heading1")
