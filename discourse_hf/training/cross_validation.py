"""This module scores a plan on documents that it did not train on, by cross-validation or by one hold-out run."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, stdev

import torch

from ..corpora.in_memory import Row
from ..evaluation.bootstrap import predicted_labels
from ..evaluation.run_types import CrossValidation
from ..evaluation.score_types import MEASURES, Scores
from ..evaluation.scoring import score_with_intervals
from .baselines import baseline_probabilities, plain_head, plain_score
from .planning import PlannedRun
from .split_scores import SplitScores, score_split, starting_scores
from .splits import HOLD_OUT_RUN_SHARE, cut_into_folds, split_by_documents
from .trials import Trial, unsaved_run, with_validation

logger = logging.getLogger(__name__)

# A fold is the rows that it trains on, and the rows that it is scored on.
Fold = tuple[list[Row], list[Row]]


def folds_of(planned: PlannedRun) -> list[Fold]:
    """Cut the primary task's training and validation documents into the recipe's folds. A test split is left alone."""
    primary, recipe = planned.corpora[0], planned.recipe
    if recipe.folds is None:
        return []
    pool = [*primary.splits["train"], *primary.splits.get("validation", ())]
    return cut_into_folds(planned.plan.kind, pool, recipe.folds, recipe.group_by, primary.learnt)


def hold_out_fold(planned: PlannedRun) -> Fold | None:
    """Return the one fold of the hold-out run, or None if the plan has no such run or no document could be scored."""
    kind, primary = planned.plan.kind, planned.corpora[0]
    held_out = primary.draw_hold_out(kind, HOLD_OUT_RUN_SHARE) if planned.plan.hold_out_run else ()
    return split_by_documents(kind, primary.splits["train"], held_out) if held_out else None


def run_hold_out(planned: PlannedRun, fold: Fold) -> tuple[SplitScores, dict[str, Scores]]:
    """Train on the fold's training rows. Return the scores on its held-out rows, and those of the starting model."""
    logger.warning("The hold-out run now trains on four fifths of the documents, to score the rest.")
    scored = {planned.plan.primary_task: fold[1]}
    with unsaved_run(_for_fold(planned, fold)) as run:
        before = starting_scores(run, scored)
        Trial(run).train()
        return score_split(run, scored), before


def cross_validate(planned: PlannedRun, folds: Sequence[Fold]) -> CrossValidation:
    """Train each fold by the plan, and return the scores of the folds and of all their predictions pooled."""
    name = planned.plan.primary_task
    decisions, gold, baselines, lengths = [], [], [], []
    for number, (rest, held_out) in enumerate(folds, 1):
        logger.warning("Fold %d of %d", number, len(folds))
        with unsaved_run(_for_fold(planned, (rest, held_out))) as run:
            Trial(run).train()
            found = run.trainer.predict_tasks({name: held_out})[name]
        # Each fold has its own thresholds and class weights, so its chosen labels are pooled, and not its scores.
        decisions.append(torch.from_numpy(predicted_labels(found.probabilities.double().numpy(), found.task)).float())
        gold.append(found.labels)
        lengths += found.lengths
        baselines.append(baseline_probabilities(run.trainer.bare_model, rest, held_out))
    head, truth = plain_head(found.task), torch.cat(gold)
    by_fold = [plain_score(chosen, labels, head) for chosen, labels in zip(decisions, gold, strict=True)]
    return {
        "task": name,
        "group_by": planned.recipe.group_by,
        "folds": by_fold,
        "mean": {key: fmean(scores[key] for scores in by_fold) for key in MEASURES},
        "sd": {key: stdev(scores[key] for scores in by_fold) for key in MEASURES},
        "pooled": score_with_intervals(torch.cat(decisions), truth, head, lengths),
        "baselines": {
            baseline: plain_score(torch.cat([fold[baseline] for fold in baselines]), truth, head)
            for baseline in baselines[0]
        },
    }


def _for_fold(planned: PlannedRun, fold: Fold) -> PlannedRun:
    """Return the run with the same plan, on the fold's training rows.

    Where the plan lets validation choose anything, the fold holds out a tenth of those rows for that, so that nothing
    is chosen on what it scores.
    """
    (rest, held_out), (primary, *others), plan = fold, planned.corpora, planned.plan
    corpora = [primary.with_splits(train=rest, test=held_out), *others]
    for_fold = replace(planned, corpora=corpora, plan=plan.with_task(primary.name, held_out=()))
    chooses = (
        plan.chooses_epoch or plan.tasks[primary.name].tunes_thresholds or planned.recipe.training.get("calibrate")
    )
    return with_validation(for_fold) if chooses else for_fold
