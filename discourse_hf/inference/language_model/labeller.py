"""A language model behind the runner's interface."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import cast

from ...models.language_id import UNDETERMINED, language_of
from ...models.result_types import Prediction
from ...models.splitting import Article, Splitter
from ...models.task import Task
from ...reading.entries import Entry
from ...results.run_record import ModelRecord
from ...results.survey import Survey
from ...results.table import Layout
from ..destination import Destination, Work
from ..running import label_all
from .asking import Asker, Estimate
from .prompts import Decision

HEAD_NAME = "codebook"
STORE_NAME = ".discourse-hf-answers"
# As many as a tagger reads to tell an article's language.
_LANGUAGE_SENTENCES = 20


def store_folder(destination: Destination) -> Path:
    """Return where answers are kept: in the output's folder, or without an output in the working directory.

    All outputs of a folder share them, so another format or a larger archive costs only what is new.
    """
    return (Path() if destination.path is None or destination.is_stream else destination.path.parent) / STORE_NAME


class LanguageModelLabeller:
    """A labeller that asks a language model. It gives no scores, and may leave sentences unlabelled."""

    # A few articles. The size hardly matters, since each answer is stored as it comes.
    block_characters = 20_000

    def __init__(self, asker: Asker, splitter: Splitter, keep: Sequence[str] = ()) -> None:
        self.asker, self._splitter = asker, splitter
        codebook, model, prompt_digest = asker.prompt.codebook, asker.service.model, asker.prompt.digest
        head = Task(
            name=HEAD_NAME,
            labels=list(codebook.labels),
            type="multilabel" if codebook.multilabel else "multiclass",
            meanings={label: meaning for label, meaning in codebook.meanings.items() if meaning},
        )
        digest = hashlib.sha256(json.dumps([model, prompt_digest]).encode()).hexdigest()[:16]
        record = ModelRecord(name=model, digest=digest, origin="language_model", prompt_digest=prompt_digest)
        self.layout = Layout([head], keep, record, language=UNDETERMINED, has_scores=False)
        # The address is left out: it may be private, and a local server's changes from job to job.
        self.settings = {"llm": model, "codebook": json.loads(json.dumps(asdict(codebook)))}

    def run(self, survey: Survey, destination: Destination, settings: Mapping[str, object]) -> Work:
        """Label the input, and write the output."""
        with self.asker:
            return label_all(survey, self, destination, settings, workers=self.asker.concurrency)

    def estimate(self, survey: Survey) -> Estimate:
        """Count what labelling the input would take."""
        return self.asker.estimate(entry.article(self._splitter) for entry in survey if isinstance(entry, Entry))

    def job(self, items: Sequence[Entry]) -> Callable[[], list[list[Prediction]]]:
        """Queue the requests for some articles, and return the job that waits for their sentences."""
        articles = [item.article(self._splitter) for item in items]
        languages = [language_of(" ".join(article.sentences[:_LANGUAGE_SENTENCES])) for article in articles]
        waiting = [self.asker.begin(article) for article in articles]
        return lambda: [
            self._sentences(article, language, wait())
            for article, language, wait in zip(articles, languages, waiting, strict=True)
        ]

    def stop(self) -> None:
        """Send no further request."""
        self.asker.stop()

    def _sentences(self, article: Article, language: str, decisions: Sequence[Decision | None]) -> list[Prediction]:
        key = "labels" if self.asker.prompt.codebook.multilabel else "label"
        sentences = [
            {
                "text": text,
                "start": start,
                "end": end,
                "language": language,
                key: list(decision) if isinstance(decision, tuple) else decision,
            }
            for text, (start, end), decision in zip(article.sentences, article.spans, decisions, strict=True)
        ]
        return cast(list[Prediction], sentences)  # unlike a trained model's label, this one may be None
