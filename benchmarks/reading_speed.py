"""Processor time and memory of reading and splitting, at 200 and at 2,000 made-up articles of 30 sentences.

    python benchmarks/reading_speed.py

A linear reader's time grows tenfold. Memory is the peak of Python's own allocations, in a run of its own; it is not
measured for the formats that are read whole.
"""

import csv
import io
import json
import tempfile
import time
import tracemalloc
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import docx
from results_file import save_results

from discourse_hf.models.splitting import split_sentences
from discourse_hf.reading.articles import ReadOptions, read_entries
from discourse_hf.reading.entries import Entry
from discourse_hf.reading.inputs import find_inputs

SIZES = (200, 2000)
SENTENCES = [f"Lt. Ardle counted {number} sacks at the mill, and the café paid the tax." for number in range(30)]
PARAGRAPHS = [" ".join(SENTENCES[start : start + 3]) for start in range(0, 30, 3)]
BODY = "\n\n".join(PARAGRAPHS)
MARKUP = "".join(f"<p>{paragraph}</p>" for paragraph in PARAGRAPHS)


def classic(count: int) -> str:
    head = "of 9 DOCUMENTS\n\nThe Gazette\n\nMarch 1, 2021\n\nMill\n\nLENGTH: 420 words"
    return "".join(f"{number} {head}\n\n{BODY}\n\nLOAD-DATE: March 2, 2021\n\n" for number in range(count))


def uni(count: int) -> str:
    return f"Mill\nThe Gazette\nMarch 1, 2021\nLength: 420 words\nBody\n{BODY}\nEnd of Document\n" * count


def factiva(count: int) -> str:
    head = "Mill\n\n420 words\n1 March 2021\nThe Gazette\nEnglish\n(c) 2021"
    return "".join(f"{head}\n\n{BODY}\n\nDocument GAZETT0020210301e{number:08}\n" for number in range(count))


def as_docx(count: int) -> bytes:
    document = docx.Document()
    last = document.add_paragraph()
    for line in filter(None, uni(count).split("\n")):
        last.insert_paragraph_before(line)
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def as_rtf(count: int) -> str:
    return "{\\rtf1\\ansi " + factiva(count).replace("é", "\\'e9").replace("\n", "\\par\n") + "}"


def as_zip(count: int) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(count):
            archive.writestr(f"{number}.html", f"<html><body><article><h1>Mill</h1>{MARKUP}</article></body></html>")
    return buffer.getvalue()


def nested(count: int) -> str:
    return json.dumps({"response": {"results": [{"id": n, "fields": {"body": MARKUP}} for n in range(count)]}})


def sorted_rows(count: int) -> str:
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(["id", "sentence", "text", "start", "end"])
    for number, sentence in enumerate(SENTENCES, 1):
        writer.writerows([key, number, sentence, 80 * number, 80 * number + len(sentence)] for key in range(count))
    return buffer.getvalue()


# Each format's file name, its writer, and whether it is streamed.
FORMATS: dict[str, tuple[str, Callable[[int], str | bytes], bool]] = {
    "Nexis classic, .txt": ("a.txt", classic, True),
    "Nexis Uni, .txt": ("a.txt", uni, True),
    "Factiva, .txt": ("a.txt", factiva, True),
    "Nexis Uni, .docx": ("a.docx", as_docx, False),
    "Factiva, .rtf": ("a.rtf", as_rtf, False),
    "web pages in a zip": ("a.zip", as_zip, True),
    "nested JSON with HTML": ("a.json", nested, True),
    "own CSV, sorted by another column": ("a.csv", sorted_rows, True),
}


def read(path: Path, count: int) -> None:
    entries = read_entries(find_inputs([str(path)], scratch=path.parent), ReadOptions())
    if (found := sum(isinstance(entry, Entry) for entry in entries)) != count:
        raise RuntimeError(f"{path.name} gave {found} articles, not {count}.")


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return round(time.process_time() - started, 3)


def megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 2**20, 1)


def main() -> None:
    figures: dict[str, dict[str, Any]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, (file_name, write, streamed) in FORMATS.items():
            figures[name] = {"seconds": [], "megabytes": []}
            for count in SIZES:
                path, content = Path(scratch, file_name), write(count)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
                figures[name]["seconds"].append(seconds(partial(read, path, count)))
                figures[name]["megabytes"] += [megabytes(partial(read, path, count))] if streamed else []
    split_sentences("This loads the splitter.")
    texts = (" ".join(SENTENCES * count) for count in SIZES)
    figures["splitting, all as one paragraph"] = {
        "seconds": [seconds(partial(split_sentences, text)) for text in texts]
    }
    save_results("reading_speed", {"articles": SIZES, "formats": figures})


if __name__ == "__main__":
    main()
