import pytest
import torch
from datasets import ClassLabel, Dataset, Features, List

from discourse_hf.models.losses import task_loss
from discourse_hf.training.balance import class_weights


def test_the_weights_fall_with_a_classs_count_and_average_one():
    features = Features(labels=List(List(ClassLabel(names=["a", "b"]))))
    dataset = Dataset.from_dict({"labels": [[[0]] * 9 + [None], [[1]]]}, features)
    assert class_weights(dataset, 1) == pytest.approx([10 / 18, 5], abs=1e-5)
    assert class_weights(dataset, 0.5) == pytest.approx([10 / 12, 10 / 4], abs=1e-5)


def test_a_rows_loss_is_scaled_by_its_classs_weight():
    logits, task = torch.tensor([[1.0, -1.0], [0.5, 2.0], [3.0, 0.0]]), {"class_weights": [0.5, 3.0]}
    logs = logits.log_softmax(-1)
    loss = task_loss({**task, "type": "multiclass"}, logits, torch.tensor([0, 1, -100]), 0)
    torch.testing.assert_close(loss, -(0.5 * logs[0, 0] + 3 * logs[1, 1]) / 2)
    targets = torch.tensor([[1, 0], [0, 1], [-100, -100]])
    expected = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor([0.5, 3.0]))(logits[:2], targets[:2].float())
    torch.testing.assert_close(task_loss({**task, "type": "multilabel"}, logits, targets, 0), expected)
