"""A label on some characters of a text, as every standoff format has it."""

import html
from dataclasses import dataclass

from ...reading.errors import CorpusError


@dataclass(frozen=True)
class Mark:
    """`text` is what the format says stands at `spans`, where it says so."""

    label: str
    spans: list[tuple[int, int]]
    text: str | None
    place: str

    def fits(self, document: str) -> bool:
        if not self.spans or not all(0 <= start <= end <= len(document) for start, end in self.spans):
            return False
        found = self._slice(document)
        return self.text is None or _characters(self.text) in (_characters(found), _characters(html.unescape(found)))

    def misfit(self, document: str) -> CorpusError:
        offsets = ", ".join(f"{start}-{end}" for start, end in self.spans[:3])
        if self.text is None or any(end > len(document) for _, end in self.spans):
            problem = f"lie outside the text of {len(document)} characters"
        else:
            problem = f"hold {self._slice(document)[:40]!r}, not {self.text[:40]!r}"
        return CorpusError(f"{self.place}: the offsets {offsets} {problem}. Use the text as it was when annotated.")

    def shifted(self, by: int) -> "Mark":
        return Mark(self.label, [(start + by, end + by) for start, end in self.spans], self.text, self.place)

    def _slice(self, document: str) -> str:
        return " ".join(document[start:end] for start, end in self.spans)


def _characters(text: str) -> list[str]:
    """Sorted, since formats list the parts of a discontinuous span in any order."""
    return sorted("".join(text.replace("\\n", "").split()))
