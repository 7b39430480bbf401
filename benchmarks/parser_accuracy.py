"""Scores a parser from raw text: on GDTB by genre, with and without its classifier, and by the DISRPT scorer.

    python benchmarks/parser_accuracy.py validation [--model M] [--sweep]
    python benchmarks/parser_accuracy.py test --disrpt FOLDER --scorer disrpt_eval_2024.py

`--sweep` parses once with low thresholds, and scores each higher one from those results. `--disrpt` is the folder with
eng.pdtb.gum's .tok files, and `--scorer` the script of the DISRPT shared task.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from results_file import save_results, saved_results

from discourse_hf import DiscourseParser, load_corpus
from discourse_hf.corpora.schema import named_rows
from discourse_hf.evaluation.parse_scores import GROUPS, count_matches, parse_scores, parse_scores_with_intervals
from discourse_hf.models.parsing import Candidate, ParsePredictor

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
Row = Mapping[str, Any]


def candidates_of(parser: DiscourseParser, rows: Sequence[Row]) -> list[list[Candidate]]:
    predictor = ParsePredictor(parser)
    batches = predictor.batches(row["text"] for row in rows)
    return [output["candidates"] for batch in batches for output in predictor.run(batch)]


def gdtb_scores(parser: DiscourseParser, rows: Sequence[Row]) -> dict[str, Any]:
    """Return the scores of all texts, and for each genre those of its explicit relations."""
    counts = list(map(count_matches, rows, parser.predict([row["text"] for row in rows])))
    by_genre = defaultdict(list)
    for row, text_counts in zip(rows, counts, strict=True):
        by_genre[row["metadata"]["domain"]].append(text_counts)
    genres = {genre: parse_scores(texts)["per_class"]["explicit"] for genre, texts in by_genre.items()}
    return parse_scores_with_intervals(counts) | {"explicit_by_genre": genres}


def sweep(parser: DiscourseParser, rows: Sequence[Row]) -> dict[str, Any]:
    """Return each group's F1 at each threshold, for the relations alone and with their sense."""

    def curves(groups: Sequence[str]) -> dict[str, Any]:
        found = candidates_of(parser, rows)
        by_group: dict[str, dict[float, object]] = defaultdict(dict)
        for threshold in THRESHOLDS:
            kept = [[one.described() for one in text if one.probability >= threshold] for text in found]
            scores = parse_scores(map(count_matches, rows, kept))["per_class"]
            for group in groups:
                by_group[group][threshold] = scores[group]
        return by_group

    # The connectives decide which neighbouring sentences are candidates, so they keep their threshold for those.
    parser.config.implicit_threshold = min(THRESHOLDS)
    implicit = curves(GROUPS[1:])
    parser.classifier = None
    own = curves(GROUPS[1:])
    parser.config.connective_threshold = min(THRESHOLDS)
    return curves(GROUPS[:1]) | implicit | {"without the classifier": own}


def tagged_tokens(parser: DiscourseParser, tokens: Sequence[str], written: str | None) -> list[str]:
    """Return DISRPT's label for each token. The parser reads the `written` text, or else the tokens with spaces."""
    text = written or " ".join(tokens)
    before = [0, *accumulate(not character.isspace() for character in text)]
    starts = [0, *accumulate(len("".join(token.split())) for token in tokens)]
    if before[-1] != starts[-1]:
        raise SystemExit(f"the tokens and the text that starts with {text[:40]!r} differ. Use one release of GUM.")
    labels = ["Conn=O"] * len(tokens)
    for relation in parser.predict(text):
        for start, end in relation["connective"]["spans"]:
            covered = [at for at in range(len(tokens)) if starts[at] < before[end] and starts[at + 1] > before[start]]
            for at in covered:
                labels[at] = "Conn=B-conn" if at == covered[0] else "Conn=I-conn"
    return labels


def disrpt_scores(parser: DiscourseParser, gold: Path, scorer: Path, written: Mapping[str, str]) -> dict[str, Any]:
    """Run the shared task's scorer on the whole file, and on the documents whose text is not masked."""
    files: dict[tuple[str, str], list[str]] = defaultdict(list)
    for document in gold.read_text(encoding="utf-8").split("# newdoc id = ")[1:]:
        name, *lines = document.strip().split("\n")
        cells = [line.split("\t") for line in lines if line and not line.startswith("#")]
        cells = [row for row in cells if row[0].isdecimal()]
        tokens = [row[1] for row in cells]
        is_masked = not "".join(tokens).strip("_")
        sides = {"gold": [row[-1] for row in cells]}
        sides["predicted"] = ["Conn=O"] * len(cells) if is_masked else tagged_tokens(parser, tokens, written.get(name))
        for part in ["all_documents"] if is_masked else ["all_documents", "unmasked_documents"]:
            for side, labels in sides.items():
                rows = ["\t".join([*row[:-1], label]) for row, label in zip(cells, labels, strict=True)]
                files[part, side] += [f"# newdoc id = {name}", *rows, ""]
    scores = {}
    with tempfile.TemporaryDirectory() as scratch:
        for (part, side), lines in files.items():
            Path(scratch, f"{part}_{side}.tok").write_text("\n".join(lines), encoding="utf-8")
        for part in dict.fromkeys(part for part, _ in files):
            paths = ["-g", f"{scratch}/{part}_gold.tok", "-p", f"{scratch}/{part}_predicted.tok"]
            done = subprocess.run([sys.executable, scorer, *paths, "-t", "C"], capture_output=True, check=True)
            scores[part] = json.loads(done.stdout)
    return scores


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("split", choices=["validation", "test"])
    options.add_argument("--model")
    options.add_argument("--sweep", action="store_true")
    options.add_argument("--disrpt", type=Path)
    options.add_argument("--scorer", type=Path)
    given = options.parse_args()
    if given.sweep and given.split == "test":
        options.error("thresholds are chosen on the validation split")
    if (given.disrpt is None) != (given.scorer is None):
        options.error("--disrpt and --scorer go together")

    parser, rows = (
        DiscourseParser.from_pretrained(given.model),
        named_rows(load_corpus("gdtb_parses", split=given.split)),
    )
    if given.sweep:
        save_results("parser", saved_results("parser") | {"validation thresholds": sweep(parser, rows)})
        return
    figures = {given.split: gdtb_scores(parser, rows)}
    parser.classifier = None
    figures[f"{given.split} without the classifier"] = gdtb_scores(parser, rows)
    del figures[f"{given.split} without the classifier"]["explicit_by_genre"]
    if given.disrpt:
        gold = given.disrpt / f"eng.pdtb.gum_{'dev' if given.split == 'validation' else 'test'}.tok"
        for source, written in (("tokens", {}), ("written text", {str(row["id"]): str(row["text"]) for row in rows})):
            figures[f"{given.split} DISRPT from {source}"] = disrpt_scores(parser, gold, given.scorer, written)
    save_results("parser", saved_results("parser") | figures)


if __name__ == "__main__":
    main()
