import numpy as np
import pytest
import torch
from scipy import stats

from discourse_hf.evaluation.scoring import score_with_intervals

TASK = {"labels": ["a", "b", "c"], "type": "multiclass"}


def test_documents_are_resampled_whole_and_unannotated_sentences_do_not_count():
    """Each document is wholly right or wholly wrong, so its accuracy is binomial in the 50 documents."""
    right = np.repeat(np.arange(50) < 30, 11)
    targets = torch.tensor(np.tile([0] * 10 + [-100], 50))
    probabilities = torch.eye(3)[np.where(right, 0, 1)]
    found = score_with_intervals(probabilities, targets, TASK, [11] * 50)
    expected = stats.binom.ppf([0.025, 0.975], 50, 0.6) / 50
    assert found["intervals"]["micro_f1"] == pytest.approx(expected, abs=0.021)
    assert found["per_class_intervals"]["a"] == pytest.approx(2 * expected / (1 + expected), abs=0.021)
    assert (found["per_class_intervals"]["b"], found["per_class_intervals"]["c"]) == ([0, 0], [])
    assert "intervals" not in score_with_intervals(probabilities[:44], targets[:44], TASK, [11] * 4)
