"""Hardware and systems that are imitated here."""

import io
import sys

import pytest
import torch
from torch.nn.attention import SDPBackend

from discourse_hf.cli.main import main
from discourse_hf.models import attention
from discourse_hf.models.precision import best_device


def test_a_gpu_without_kernels_gives_way_to_the_cpu(monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert best_device.__wrapped__().type == "cpu"
    assert all(words in caplog.text for words in ("no kernel image", "cu126"))


def test_padded_attention_runs_without_cudnn(monkeypatch):
    stock, allowed = attention.scaled_dot_product_attention, []

    def watching(*arguments, **options):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return stock(*arguments, **options)

    monkeypatch.setattr(attention, "scaled_dot_product_attention", watching)
    rows, values = attention.Rows.of_windows([2, 3], "cpu"), torch.randn(5, 2, 4)
    with torch.nn.attention.sdpa_kernel([SDPBackend.CUDNN_ATTENTION, SDPBackend.MATH]):
        attention.attend_padded(values, values, values, rows, rows, None)
    assert allowed == [False]


def test_redirected_output_is_utf8_whatever_the_code_page(monkeypatch, tmp_path):
    (tmp_path / "own.csv").write_text("id,text,label\n1,A vote.,Łódź\n1,A storm.,other\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit, match="0"):
        main(["corpus", "table", "--data-dir", str(tmp_path / "own.csv")])
    stream.flush()
    assert "łódź".encode() in stream.buffer.getvalue()
