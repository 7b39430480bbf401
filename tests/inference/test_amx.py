import pytest
import torch

from discourse_hf.inference.amx import PackedLinear, pack
from discourse_hf.inference.runtime import open_predictor
from discourse_hf.models.precision import has_amx

from ..tiny import make_documents, make_tagger

needs_amx = pytest.mark.skipif(not has_amx(torch.device("cpu")), reason="needs a CPU with AMX")


@needs_amx
@pytest.mark.parametrize("gelu", [False, True])
@pytest.mark.parametrize("count", [1, 33, 2080])
def test_a_packed_layer_computes_the_product(gelu, count):
    torch.manual_seed(count)
    linear, rows = torch.nn.Linear(48, 80).bfloat16(), torch.randn(count, 48).bfloat16()
    wanted = rows.double() @ linear.weight.double().T + linear.bias.double()
    if gelu:
        wanted = wanted * (1 + torch.erf(wanted / 2**0.5)) / 2
    torch.testing.assert_close(PackedLinear(linear, gelu=gelu)(rows).double(), wanted, atol=1e-3, rtol=2**-7)


@needs_amx
@pytest.mark.parametrize(
    "settings", [{}, {"middle_layer": 1}, {"pooling": "learned"}, {"pooling": "sbert_wk", "trainable_layers": 0}]
)
def test_a_packed_tagger_stays_near_fp32_and_fast_keeps_to_it(encoder, tmp_path, settings):
    make_tagger(encoder, **settings).save_pretrained(tmp_path)
    documents = [{"sentences": document["sentences"]} for document in make_documents(5)]
    plain, fast, exact = (
        [p for result in predict(documents) for sentence in result for p in sentence["scores"].values()]
        for predict in (open_predictor(str(tmp_path), **how) for how in ({}, {"fast": True}, {"precision": "fp32"}))
    )
    assert fast == plain != exact
    assert plain == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("failing", ["_reorder_linear_weight", "_linear_pointwise"])
@pytest.mark.parametrize("options", [{"precision": "bf16"}, {"fast": True}])
def test_a_tagger_falls_back_where_torch_cannot_use_the_amx_that_is_reported(
    saved_tagger, monkeypatch, failing, options
):
    def unsupported(*_):
        raise RuntimeError("mkldnn_linear: bf16 path needs the cpu support avx512bw, avx512vl and avx512dq")

    def scores(**how):
        return open_predictor(str(saved_tagger), device="cpu", **how)("The city said.")[0]["scores"]

    # This also fills the cache of --fast, since torch's exporter would trip over the imitated operators.
    monkeypatch.setattr("discourse_hf.inference.runtime.has_amx", lambda device: False)
    without_amx = scores(**options)
    monkeypatch.setattr("discourse_hf.inference.runtime.has_amx", lambda device: True)
    monkeypatch.setattr(torch.ops.mkldnn, "_reorder_linear_weight", lambda weight, rows: weight, raising=False)
    monkeypatch.setattr(torch.ops.mkldnn, failing, unsupported, raising=False)
    assert scores(**options) == without_amx == pytest.approx(scores(precision="fp32"), abs=0.02)


def test_a_failure_in_the_middle_of_packing_changes_no_layer(tagger, monkeypatch):
    calls = iter(range(8))

    def reorder(weight, rows):
        if next(calls, None) is None:
            raise RuntimeError("could not create a primitive")
        return weight

    monkeypatch.setattr(torch.ops.mkldnn, "_reorder_linear_weight", reorder, raising=False)
    assert not pack(tagger.encoder_layers)
    assert not any(isinstance(module, PackedLinear) for module in tagger.modules())
