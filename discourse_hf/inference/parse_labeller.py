"""The parser behind the runner's interface."""

from collections.abc import Callable, Sequence

import torch

from ..models.language_id import UNDETERMINED
from ..models.parsing import ParsePredictor, Text
from ..models.precision import number_format
from ..models.prediction import Prepared
from ..models.splitting import Splitter
from ..pretrained.loading import DiscourseParser
from ..reading.entries import Entry
from ..results.parse_table import ParseLayout
from ..results.table import TextResult
from .model_labeller import ModelLabeller, model_record
from .runtime import choose_device, speed_up


def open_parser(model: str | None, *, device: str | None = None, language: str | None = None) -> DiscourseParser:
    """Load a parser onto its device. `language` takes the place of its own, and one without any counts as English."""
    parser = DiscourseParser.from_pretrained(model, dtype=torch.float32).to(choose_device(device)).eval()
    parser.config.language = language or parser.config.language or "en"
    return parser


class ParseLabeller(ModelLabeller):
    """A parser, which finds each text's relations. `name` is what the user called the model.

    The parser and its relation classifier are converted to the number format, so neither can be saved afterwards.
    """

    predictor: ParsePredictor

    def __init__(
        self,
        parser: DiscourseParser,
        name: str | None,
        *,
        task: str | None,
        keep: Sequence[str],
        per_text: bool,
        precision: str,
        splitter: Splitter,
    ) -> None:
        record, classifier = model_record(parser, name), parser.classifier
        layout = ParseLayout(
            [parser.config.task(task)], keep, record, parser.config.language or "en", per_text=per_text
        )
        options: dict[str, object] = {"precision": precision, "language": layout.language, "per_document": per_text}
        options["classifier_digest"] = classifier and classifier.weights_digest()[:16]
        for model in filter(None, (parser, classifier)):
            speed_up(model, number_format(precision, model.device), fast=False)
        super().__init__(ParsePredictor(parser, splitter=splitter, precision=precision), layout, options)

    def job(self, items: Sequence[Entry]) -> Callable[[], list[TextResult]]:
        batches, task = self._batches(items), self.layout.heads[0]["name"]

        def parse() -> list[TextResult]:
            return [
                TextResult(relations=relations, language=language, sentences=len(item.source.article.sentences))
                for batch, found in zip(batches, languages, strict=True)
                for item, language, relations in zip(batch, found, self.predictor.tag(batch, task), strict=True)
            ]

        languages = [[self._language(item.source) for item in batch] for batch in batches]
        return parse

    def _language(self, text: Text) -> str:
        return str(self.predictor.language_of(text)) if text.words else UNDETERMINED

    def _batches(self, items: Sequence[Entry]) -> list[list[Prepared]]:
        texts = (Text.of(item.article(self.predictor.splitter), None if item.ready else item.text) for item in items)
        return list(self.predictor.batches(texts))
