"""Follows the shares tutorial on a real corpus up to its second model, with the gold labels as the coder.

    python benchmarks/shares_route_models.py news_discourse

The steps are: label a random sample, train, tag, label what `--for-training` picks, train again, and tag again. Each
step's files stay in runs/shares_route, and a step that is done is not repeated. `shares_route.py` goes on from there.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from discourse_hf import load_corpus, sample
from discourse_hf.corpora.schema import named_rows
from discourse_hf.models.rows import as_document

FOLDER = Path("runs/shares_route")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# Fewer than the default, to save time: each pick brings its whole article as context.
SECOND_ROUND_EPOCHS = 3
TUTORIAL_LABELS = {
    "main_event": "news",
    "consequence": "news",
    "previous_event": "background",
    "current_context": "background",
    "historical_event": "background",
    "anecdotal_event": "background",
    "evaluation": "comment",
    "expectation": "comment",
    "error": "other",
}


@dataclass(frozen=True)
class Route:
    """A corpus, how many of its documents make the archive, and the numbers of sentences in the two rounds."""

    corpus: str
    documents: int
    first_round: int
    second_round: int

    @property
    def folder(self) -> Path:
        return FOLDER / self.corpus

    @cached_property
    def gold(self) -> pd.DataFrame:
        """The archive, with a row for each sentence and its gold label. Sentences without one are left out."""
        self._write_archive()
        return pd.read_parquet(self.folder / "gold.parquet")

    def _write_archive(self) -> None:
        """Write the articles, their gold labels, the codebook and the recipe, unless they are there."""
        if (path := self.folder / "gold.parquet").exists():
            return
        documents = [as_document(row) for split in load_corpus(self.corpus).values() for row in named_rows(split)]
        renamed = TUTORIAL_LABELS if self.corpus == "news_discourse" else {}
        rows: list[dict[str, object]] = []
        lines = []
        for number, document in enumerate(documents[: self.documents]):
            sentences = zip(document["sentences"], document["labels"], strict=True)
            labelled = [(text, given) for text, given in sentences if given]
            article = {"id": f"d{number}", "headline": document["headline"]}
            lines.append(json.dumps(article | {"sentences": [text for text, _ in labelled]}) + "\n")
            for place, (text, labels) in enumerate(labelled, 1):
                rows.append({**article, "sentence": place, "text": text, "gold": renamed.get(labels[0], labels[0])})
        (self.folder / "labels").mkdir(parents=True, exist_ok=True)
        (self.folder / "archive.jsonl").write_text("".join(lines), encoding="utf-8")
        labels = sorted({str(row["gold"]) for row in rows})
        (self.folder / "codebook.yaml").write_text(json.dumps({"labels": labels}), encoding="utf-8")
        recipe = {"encoder": ENCODER, "tasks": [{"corpus": "checked", "name": "scheme", "data_dir": "labels"}]}
        (self.folder / "scheme.yaml").write_text(json.dumps(recipe), encoding="utf-8")
        pd.DataFrame(rows).to_parquet(path)

    def coded(self, drawn: pd.DataFrame) -> pd.DataFrame:
        """Fill in a sample with the gold labels."""
        gold = drawn[["id", "sentence"]].merge(self.gold, how="left")["gold"]
        return drawn.assign(checked_label=gold.where(drawn["drawn"], ""))

    def tagged(self) -> Path:
        """Run the steps that are not done yet, and return the second model's output."""
        self._write_archive()
        first = self._round("first", self.folder / "archive.jsonl", self.first_round, for_training=False)
        return self._round("second", first, self.second_round, for_training=True)

    def _round(self, name: str, source: Path, sentences: int, *, for_training: bool) -> Path:
        labels, output = self.folder / "labels" / f"{name}.csv", self.folder / f"{name}_roles.csv"
        if not labels.exists():
            drawn = sample(source, sentences=sentences, labels=self.folder / "codebook.yaml", for_training=for_training)
            self.coded(drawn).to_csv(labels, index=False)
        if not (self.folder / name / "model").exists():
            epochs = ["--num_train_epochs", str(SECOND_ROUND_EPOCHS)] if for_training else []
            # The hold-out run would only score the model, and would double the time.
            self._run("train", "scheme.yaml", "--output_dir", name, "--overwrite", "--hold_out_run", "false", *epochs)
        if not output.exists():
            self._run("tag", "archive.jsonl", "--model", f"{name}/model", "--output", output.name, "--resume")
        return output

    def _run(self, *arguments: str) -> None:
        subprocess.run([sys.executable, "-m", "discourse_hf", *arguments], cwd=self.folder, check=True)


ROUTES = {
    route.corpus: route
    for route in (
        Route("news_discourse", documents=600, first_round=200, second_round=100),
        Route("csabstruct", documents=1500, first_round=200, second_round=300),
        Route("nicta_piboso", documents=1000, first_round=600, second_round=100),
    )
}

if __name__ == "__main__":
    for corpus in sys.argv[1:]:
        print(ROUTES[corpus].tagged())
