"""Scores a parser while it trains. Its relations are matched with the annotated ones, since no row says which is which.

The relation classifier takes no part, so these scores are those of the parser's own senses for implicit relations.
"""

from dataclasses import dataclass

import torch
from accelerate.utils import gather_object

from ..evaluation.parse_scores import Counts, count_matches, parse_scores, parse_scores_with_intervals
from ..models.annotated_relations import article_of
from ..models.collator import Batch
from ..models.parsing import ParsedRelation, Text, accepted, candidates_by_text
from .batches import TaskBatches
from .scorer import Scorer, Scores


@dataclass(frozen=True, kw_only=True)
class Parsed:
    """What a parser says about one task's texts.

    Attributes:
        relations: Each text's relations, as the pipeline gives them.
        counts: For each text, how many of them are right.
        loss: The mean loss, if any text is annotated.
    """

    relations: list[list[ParsedRelation]]
    counts: list[Counts]
    loss: float | None

    def scores(self) -> Scores:
        return parse_scores(self.counts)

    def scores_with_intervals(self) -> Scores:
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
            texts = [Text.of(article_of(rows[index]), rows[index]["text"]) for index in indices]
            candidates = candidates_by_text(texts, output, config.task(task)["labels"])
            for index, found in zip(indices, candidates, strict=True):
                own_results.append((index, accepted(found, config), float(output.loss)))
        _, relations, losses = zip(*sorted(gather_object(own_results), key=lambda result: result[0]), strict=True)
        return Parsed(
            relations=list(relations),
            counts=list(map(count_matches, rows, relations)),
            loss=sum(losses) / len(losses) if batches.sizes[task].labels else None,
        )
