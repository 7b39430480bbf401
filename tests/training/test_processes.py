"""Two real processes, and a real kill."""

import signal

import pytest
import torch

from ..processes import launch, python
from ..tiny import make_tagger
from .helpers import make_trainer
from .worker import SAME_BATCHES, WITH_SAVES, WITH_UDA, weights_after

pytestmark = pytest.mark.slow

TWO_GPUS = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=TWO_GPUS)])
def ranks(request, encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    launch(2, "-m", "tests.training.worker", request.param, encoder, folder, gpus=request.param == "cuda")
    results = [torch.load(folder / f"rank{rank}.pt", map_location="cpu") for rank in range(2)]
    assert [result["processes"] for result in results] == [2, 2]
    # A GPU sums in no fixed order.
    return results, 0 if request.param == "cpu" else 1e-3


@pytest.mark.parametrize("steps", [1, 2])
def test_two_processes_make_the_update_of_one(ranks, encoder, tmp_path, steps):
    model = make_tagger(encoder, dropout=0)
    expected = weights_after(
        make_trainer(encoder, tmp_path, model=model, gradient_accumulation_steps=2 * steps, **SAME_BATCHES)
    )
    assert (expected["heads.1.weight"] - make_tagger(encoder).heads[1].weight).abs().max() > 1e-3
    for result in ranks[0]:
        torch.testing.assert_close(result[steps], expected, atol=1e-6 + ranks[1], rtol=0)


def test_uda_in_two_processes_makes_the_update_of_one(ranks, encoder, tmp_path):
    def trained(**arguments):
        options = {"model": make_tagger(encoder, dropout=0), "gradient_accumulation_steps": 2, **WITH_UDA, **arguments}
        return weights_after(make_trainer(encoder, tmp_path, **options))

    expected = trained()
    assert (expected["heads.0.weight"] - trained(uda_coefficient=0)["heads.0.weight"]).abs().max() > 1e-5
    for result in ranks[0]:
        torch.testing.assert_close(result["uda"], expected, atol=1e-6 + ranks[1], rtol=0)


def test_each_evaluation_document_counts_once(ranks, encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path)
    expected = trainer.score()
    assert expected["role"]["support"] == sum(len(row["sentences"]) for row in trainer.eval_dataset["role"])
    assert [result["scores"] for result in ranks[0]] == [expected, expected]


def test_a_resume_in_the_middle_of_the_second_epoch_is_exact(ranks):
    for result in ranks[0]:
        torch.testing.assert_close(result["resumed"], result["unbroken"], atol=ranks[1], rtol=0)
        assert not torch.equal(result["broken"]["heads.0.weight"], result["unbroken"]["heads.0.weight"])


def test_a_run_killed_while_saving_resumes_from_the_checkpoint_before(encoder, tmp_path, caplog):
    assert python("-m", "tests.training.worker", "kill", encoder, tmp_path, check=False).returncode == -signal.SIGKILL
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == ["checkpoint-16", "checkpoint-20"]
    with pytest.raises(ValueError, match="checkpoint-20 is not a complete checkpoint"):
        make_trainer(encoder, tmp_path, **WITH_SAVES).train(str(tmp_path / "run/checkpoint-20"))
    with pytest.raises(ValueError, match="batch_size = 2, and this run has 3"):
        make_trainer(encoder, tmp_path, per_device_train_batch_size=3, **WITH_SAVES).train(True)
    resumed = weights_after(make_trainer(encoder, tmp_path, **WITH_SAVES), resume=True)
    assert "checkpoint-16" in caplog.text
    torch.testing.assert_close(
        resumed, weights_after(make_trainer(encoder, tmp_path / "whole", **WITH_SAVES)), atol=0, rtol=0
    )
