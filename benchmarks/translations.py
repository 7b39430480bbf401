"""Measure how many of a tagger's labels for NTREX's translations equal its labels for the English text.

    python benchmarks/translations.py [MODEL...]

It reads ntrex/ntrex.zip under DISCOURSE_HF_DATA: 123 news articles, line by line (Federmann, Kocmi and Xin 2022).
"""

import os
import sys
import zipfile
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from results_file import save_results, saved_results

from discourse_hf import load_tagger
from discourse_hf.models.language_id import language_of

FILES = {"en": "src.eng", "de": "ref.deu", "es": "ref.spa", "fr": "ref.fra", "ru": "ref.rus", "ar": "ref.arb"}
FILES |= {"zh": "ref.zho-CN"}
# Each is an article's headline, and then its sentences.
Articles = list[list[str]]


def read_articles() -> dict[str, Articles]:
    """Return NTREX's articles by language."""
    with zipfile.ZipFile(Path(os.environ["DISCOURSE_HF_DATA"], "ntrex", "ntrex.zip")) as archive:
        ids = archive.read("DOCUMENT_IDS.tsv").decode().split()
        texts = {code: archive.read(f"NTREX-128/newstest2019-{name}.txt").decode() for code, name in FILES.items()}
    return {
        code: [
            [line.strip() for _, line in run]
            for _, run in groupby(zip(ids, text.splitlines(), strict=True), itemgetter(0))
        ]
        for code, text in texts.items()
    }


def agreement(name: str, by_language: dict[str, Articles]) -> dict[str, dict[str, float]]:
    """Return, for each language, the share of a tagger's labels that equal its labels for the English text."""
    model, labels = load_tagger(name), {}
    for code, articles in by_language.items():
        results = model.predict([{"headline": headline, "sentences": lines} for headline, *lines in articles])
        labels[code] = np.array([sentence["label"] for result in results for sentence in result])
    english = labels.pop("en")
    commonest = np.unique(english, return_counts=True)[1].max() / len(english)
    return {
        "labels equal to the English ones": {code: float((own == english).mean()) for code, own in labels.items()},
        "English": {"sentences": len(english), "share of the commonest label": float(commonest)},
    }


def main(models: list[str]) -> None:
    by_language = read_articles()
    found = {
        code: float(np.mean([language_of(" ".join(lines[1:])) == code for lines in articles]))
        for code, articles in by_language.items()
    }
    scored = {name: agreement(name, by_language) for name in models}
    save_results("translations", saved_results("translations") | {"language found": found} | scored)


if __name__ == "__main__":
    main(sys.argv[1:])
