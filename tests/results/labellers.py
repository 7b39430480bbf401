"""A labeller that needs no model, and a way to run it on made-up articles."""

from dataclasses import dataclass, field

from discourse_hf.inference.destination import Destination
from discourse_hf.inference.running import label_all
from discourse_hf.models.splitting import split_by_language
from discourse_hf.reading.entries import Entry
from discourse_hf.results.run_record import ModelRecord
from discourse_hf.results.survey import Survey
from discourse_hf.results.table import Layout

LABELS = ["storm", "vote"]
FORMATS = ["jsonl", "csv", "parquet", "xlsx", "html", "txt"]


@dataclass
class WordLabeller:
    """Gives a sentence the labels that it mentions, without scores. A sentence with "unclear" stays unlabelled."""

    kind: str = "multiclass"
    digest: str = "first"
    before_each_block: object = None
    settings: dict = field(default_factory=dict)
    block_characters: int = 1

    @property
    def layout(self):
        model = ModelRecord(name="words", digest=self.digest, origin="language_model", prompt_digest="prompt")
        return Layout([{"name": "topic", "labels": LABELS, "type": self.kind}], ["outlet"], model, has_scores=False)

    def job(self, items):
        articles = [item.article(split_by_language) for item in items]

        def label():
            if self.before_each_block:
                self.before_each_block(items)
            return [list(map(self._sentence, article.sentences, article.spans)) for article in articles]

        return label

    def _sentence(self, text, span):
        labels = None if "unclear" in text else [label for label in LABELS if label in text]
        answer = {"labels": labels} if self.kind == "multilabel" else {"label": labels[0] if labels else None}
        return {"text": text, "start": span[0], "end": span[1], **answer}


def make_entries(count, text="A storm came. The vote passed."):
    return [Entry(id=f"a{number}", text=text, kept={"outlet": "ab"[number % 2]}) for number in range(count)]


def run(entries, output, labeller=None, *, workers=1, **how):
    destination = Destination(path=output, **how)
    destination.check()
    return label_all(Survey(entries.__iter__, print), labeller or WordLabeller(), destination, {}, workers=workers)
