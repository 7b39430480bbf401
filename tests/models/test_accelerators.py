"""What a GPU or another processor would do, imitated on this one."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from discourse_hf import DocumentCollator
from discourse_hf.models import precision, sentence_encoder
from discourse_hf.models.errors import UserError
from discourse_hf.models.sentence_encoder import Windows

from ..tiny import make_documents, make_tagger

CPU = torch.device("cpu")


class Operators(TorchDispatchMode):
    """Notes the name of each operator that runs, and the dtype of its result."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        self.seen.add((operator.overloadpacket.__name__, getattr(result, "dtype", None)))
        return result


def run_with_gradients(model):
    with Operators() as operators:
        output = model(**DocumentCollator(model.tokenizer, model.config)(make_documents(3)))
        output.loss.backward()
    return output.logits, operators.seen


def test_no_integers_are_scattered(encoder):
    _, seen = run_with_gradients(make_tagger(encoder, middle_layer=2, token_dropout=0.2))
    assert ("index_add", torch.float32) in seen
    assert not seen & {("scatter_reduce", torch.int64), ("index_add", torch.int64)}


def test_on_cuda_the_same_sums_are_made_by_sorting(tagger, monkeypatch):
    expected, _ = run_with_gradients(tagger)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    values, groups = torch.randn(9, 2), torch.tensor([0, 0, -1, 1, 1, 1, -1, 2, 0])
    with Operators() as operators:
        means = sentence_encoder.weighted_mean(values, groups, 3)
    assert ("index_add", torch.float32) not in operators.seen
    torch.testing.assert_close(means, torch.stack([values[groups == group].mean(0) for group in range(3)]))
    torch.testing.assert_close(run_with_gradients(tagger)[0], expected)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_cudnn_does_without_tf32_above_the_encoder_and_gets_its_settings_back():
    def formats():
        return torch.backends.cudnn.rnn.fp32_precision, torch.backends.cudnn.conv.fp32_precision

    before = formats()
    with precision.full_precision(torch.device("cuda")):
        assert formats() == ("ieee", "ieee")
    assert formats() == before
    assert torch.backends.cudnn.allow_tf32


def test_one_long_window_does_not_pad_hundreds_of_short_ones(monkeypatch):
    monkeypatch.setattr(sentence_encoder, "pads_windows", lambda device: True)
    lengths = [25] * 300 + [256] + [25] * 300
    windows = Windows(torch.arange(sum(lengths)), torch.full((sum(lengths),), -1), lengths, [0] * len(lengths))
    chunks = [chunk for chunk, _, _ in windows.chunks(16384)]
    assert torch.equal(torch.cat([chunk.input_ids for chunk in chunks]), windows.input_ids)
    assert max(len(chunk.lengths) * max(chunk.lengths) for chunk in chunks) <= 2 * 16384


def test_each_process_opens_only_its_own_gpu_and_never_falls_back_alone(monkeypatch):
    opened, busy = [], {torch.device("cuda", 1)}

    def ones(size, device):
        opened.append(device)
        if device in busy:
            raise RuntimeError("CUDA error: all CUDA-capable devices are busy or unavailable")
        return torch.zeros(size)

    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 4)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setenv("WORLD_SIZE", "4")
    monkeypatch.setenv("LOCAL_RANK", "2")
    assert [precision.best_device.__wrapped__()] == opened == [torch.device("cuda", 2)]
    monkeypatch.setenv("LOCAL_RANK", "1")
    with pytest.raises(UserError, match=r"cannot use cuda:1 .*busy"):
        precision.best_device.__wrapped__()


@pytest.mark.parametrize("is_granted", [True, False])
@pytest.mark.parametrize("onednn_has_bf16", [True, False])
def test_amx_counts_only_where_it_can_be_used(monkeypatch, is_granted, onednn_has_bf16):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": True})
    monkeypatch.setattr(torch.cpu, "_init_amx", lambda: is_granted)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: onednn_has_bf16, raising=False)
    monkeypatch.setattr(precision, "has_amx", precision.has_amx.__wrapped__)
    assert precision.has_amx(CPU) is precision.has_native_bf16(CPU) is (is_granted and onednn_has_bf16)
