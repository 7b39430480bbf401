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
