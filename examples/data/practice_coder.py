"""Fill in a sample of the example archive as a coder would, so that you can practise the steps that follow.

    python practice_coder.py SAMPLE.csv COLUMN

The labels come from that column of sentences.csv, which is `news_role` or `label`.
"""

import argparse
from pathlib import Path

import pandas as pd

LABELLED_SENTENCES = Path(__file__).with_name("sentences.csv")


def fill_in(path: Path, column: str) -> None:
    """Give each drawn sentence of the sample its label, and save the file."""
    labels = pd.read_csv(LABELLED_SENTENCES).set_index("text")[column]
    sample = pd.read_csv(path, dtype=str, keep_default_na=False)
    is_drawn = ~sample["drawn"].str.lower().isin(["", "0", "false"])
    drawn_texts = sample.loc[is_drawn, "text"]
    if not drawn_texts.isin(labels.index).all():
        raise SystemExit(f"{path} is not a sample of archive.csv. Fill in checked_label yourself.")
    sample.loc[is_drawn, "checked_label"] = drawn_texts.map(labels)
    sample.to_csv(path, index=False)
    print(f"Filled in {len(drawn_texts)} labels in {path}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sample", type=Path)
    parser.add_argument("column", choices=["news_role", "label"])
    arguments = parser.parse_args()
    fill_in(arguments.sample, arguments.column)
