import csv
import io
import zipfile

import docx

from discourse_hf.models.splitting import split_sentences
from discourse_hf.reading.articles import ReadOptions, read_entries
from discourse_hf.reading.columns import ColumnChoice
from discourse_hf.reading.entries import Entry
from discourse_hf.reading.inputs import find_inputs

MILL = ("Mill to reopen", ["The old mill reopens in March.", "Volunteers mended its wheel.", "Flour goes on sale."])
BUS = ("Night bus dropped", ["The night bus stops in June.", "Nurses want it kept."])


def table(rows, delimiter=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def files(folder, name, content=None):
    if content is not None:
        (folder / name).write_bytes(as_bytes(content))
    return find_inputs([str(folder / name)], scratch=folder)


def read(folder, name, content=None, **options):
    named = {role: options.pop(role) for role in ("id", "headline", "text", "keep") if role in options}
    options.setdefault("columns", ColumnChoice(**named))
    return list(read_entries(files(folder, name, content), ReadOptions(**options)))


def articles(entries):
    return [(e.headline, e.article(split_sentences).sentences) if isinstance(e, Entry) else str(e) for e in entries]


def as_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def as_docx(text):
    document = docx.Document()
    for line in text.split("\n"):
        document.add_paragraph(line)
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def as_rtf(text):
    def escaped(character):
        units = character.encode("utf-16-be")
        halves = (int.from_bytes(units[at : at + 2], signed=True) for at in range(0, len(units), 2))
        return character if character.isascii() and character not in "\\{}" else "".join(f"\\u{n}?" for n in halves)

    lines = ("".join(map(escaped, line)) + "\\par\n" for line in text.split("\n"))
    return "{\\rtf1\\ansi{\\fonttbl{\\f0 Arial;}}\n" + "".join(lines) + "}"


def as_pdf(pages, trailer="", page_options=""):
    """Return a PDF in Courier. A page is a list of `(x, y, size, text)`, or its drawing commands as a string."""

    def drawn(x, y, size, text):
        escaped = text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
        return f"BT /F {size} Tf {x} {y} Td ({escaped}) Tj ET"

    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier /Encoding /WinAnsiEncoding >>",
    ]
    for page in pages:
        content = page if isinstance(page, str) else "\n".join(drawn(*line) for line in page)
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] {page_options} "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    body, offsets = "%PDF-1.4\n", []
    for number, content in enumerate(objects, 1):
        offsets.append(f"{len(body):010} 00000 n \n")
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n0000000000 65535 f \n{''.join(offsets)}{end}".encode("cp1252")
