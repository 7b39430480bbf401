"""Count the sentences of judgments that begin in lower case, which are nearly always fragments.

    python benchmarks/judgment_pdfs.py FOLDER_OR_ZIP

Each PDF is read by this package. Where Poppler's `pdftotext` is installed, its text is split too: as it is, and as
this package reads it from a .txt file.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from results_file import save_results

from discourse_hf.models.splitting import split_sentences
from discourse_hf.reading.articles import ReadOptions, read_entries
from discourse_hf.reading.entries import Entry
from discourse_hf.reading.inputs import find_inputs
from discourse_hf.reading.sources import SourceFile


def readings_of(file: SourceFile, scratch: Path) -> dict[str, Entry]:
    """Return a PDF's text by each route, or nothing if it cannot be read."""
    options = ReadOptions(find_headline=False)
    (direct,) = read_entries([file], options)
    if not isinstance(direct, Entry):
        print(f"left out {direct}")
        return {}
    readings = {"The PDF": direct}
    if shutil.which("pdftotext"):
        extracted = scratch / "extracted.txt"
        subprocess.run(["pdftotext", "-layout", "-", extracted], input=file.read_bytes(), check=True)
        (cleaned,) = read_entries(find_inputs([str(extracted)], scratch=scratch), options)
        if isinstance(cleaned, Entry):
            readings["pdftotext -layout, as a .txt file"] = cleaned
        readings["pdftotext -layout, split as it is"] = Entry(id=file.name, text=extracted.read_text("utf-8"))
    return readings


def summary(counts: list[tuple[int, int]]) -> dict[str, float]:
    """Sum up each file's count of sentences that begin in lower case, and its count of all sentences."""
    lower, total = map(sum, zip(*counts, strict=True))
    worst = max(part / whole for part, whole in counts if whole)
    return {
        "files": len(counts),
        "sentences": total,
        "lower_case_percent": round(100 * lower / total, 1),
        "worst_file_percent": round(100 * worst, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="+", help="PDF files, or folders or zip archives of them.")
    counts = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        files = find_inputs(parser.parse_args().inputs, scratch=Path(scratch))
        for file in (file for file in files if file.suffix == ".pdf"):
            for route, entry in readings_of(file, Path(scratch)).items():
                sentences = entry.article(split_sentences).sentences
                counts[route].append((sum(sentence[0].islower() for sentence in sentences), len(sentences)))
    save_results("judgment_pdfs", {route: summary(pairs) for route, pairs in counts.items()})


if __name__ == "__main__":
    main()
