"""This module scores a parser during training, by matching its relations with the annotated ones.

The relation classifier takes no part, so implicit relations are scored with the parser's own senses.
"""

from dataclasses import dataclass

import torch
from accelerate.utils import gather_object

from ..evaluation.parse_scores import Counts, count_matches, parse_scores, parse_scores_with_intervals
from ..evaluation.score_types import Scores
from ..models.annotated_relations import article_of
from ..models.collator import Batch
from ..models.parsing import Text, accepted, candidates_by_text
from ..models.result_types import ParsedRelation
from ..models.rows import as_text
from .batches import TaskBatches
from .scorer import Scorer


@dataclass(frozen=True, kw_only=True)
class Parsed:
    """A parser's predictions for one task's texts.

    Attributes:
        relations: Each text's relations, as the pipeline gives them.
        counts: For each text, the counts of its correct, annotated and predicted relations.
        loss: The mean loss, if any text is annotated.
    """

    relations: list[list[ParsedRelation]]
    counts: list[Counts]
    loss: float | None

    def scores(self) -> Scores:
        """Return the scores without intervals."""
        return parse_scores(self.counts)

    def scores_with_intervals(self) -> Scores:
        """Return the scores with their 95% intervals."""
        return parse_scores_with_intervals(self.counts)


class ParseScorer(Scorer):
    """The scorer of a trainer whose model is a parser."""

    @torch.no_grad()
    def _predict_task(self, batches: TaskBatches, task: str, heads: list[str]) -> Parsed:  # type: ignore[override]
        trainer, rows = self.trainer, batches.rows[task]
        config, own_results = trainer.bare_model.config, []
        for indices in self.own_batches(batches, task):
            with trainer.accelerator.autocast():
                output = trainer.model(**Batch(batches[task, indices]).to(trainer.args.device))
            texts = [Text.of(article_of(rows[index]), as_text(rows[index])["text"]) for index in indices]
            candidates = candidates_by_text(texts, output, config.task(task)["labels"])
            for index, found in zip(indices, candidates, strict=True):
                own_results.append((index, accepted(found, config), float(output.loss)))
        _, relations, losses = zip(*sorted(gather_object(own_results), key=lambda result: result[0]), strict=True)
        return Parsed(
            relations=list(relations),
            counts=list(map(count_matches, rows, relations)),
            loss=sum(losses) / len(losses) if batches.sizes[task].labels else None,
        )
