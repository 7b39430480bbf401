"""Rich Text Format (.rtf)."""

import re

from striprtf.striprtf import rtf_to_text

from ..errors import UnreadableError


def rtf_lines(data: bytes, source: str) -> list[str]:
    """A line for each paragraph and each cell of a table."""
    markup = data.removeprefix(b"\xef\xbb\xbf").decode("cp1252", "replace").strip(" \t\r\n\0\x1a")
    if not (markup.startswith("{\\rtf") and markup.endswith("}")):
        raise UnreadableError(source, "not a whole RTF document. Save it again, or give it its real extension.")
    # Left as they are, links get their address added to the text, and cells a bar.
    markup = re.sub(r"\\(?:nest)?cell(?![a-z])", r"\\par", markup.replace("{\\field{", "{\\field {"))
    try:
        # RTF writes a character beyond U+FFFF as two halves.
        text = rtf_to_text(markup, errors="replace").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise UnreadableError(source, f"not valid RTF ({error}). Save it again.") from error
    return text.split("\n")
