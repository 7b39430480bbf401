import json

import pytest
import torch

from discourse_hf import load_tagger

from .processes import python
from .tiny import make_documents
from .training.helpers import write_recipe

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("auto", 0.03)])
def test_a_gpu_predicts_what_the_cpu_does(saved_tagger, precision, tolerance):
    model, documents = load_tagger(saved_tagger), make_documents(8)
    expected = [s["scores"] for result in model.predict(documents, precision="fp32") for s in result]
    found = [s["scores"] for result in model.cuda().predict(documents, precision=precision) for s in result]
    assert found == [pytest.approx(scores, abs=tolerance) for scores in expected]


def test_training_takes_the_gpu_and_its_precision(encoder, tmp_path):
    python("-m", "discourse_hf", "train", write_recipe(encoder, tmp_path, bf16=None), gpus=True)
    run = json.loads((tmp_path / "run/metrics.json").read_text())["run"]
    assert run["device"] == "cuda"
    assert (run["precision"] == "bf16") == torch.cuda.is_bf16_supported(including_emulation=False)
