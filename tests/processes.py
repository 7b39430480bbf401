"""Starts real processes."""

import os
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def launch(processes, *arguments, gpus=False):
    """Runs `accelerate launch` with processes that talk over loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    many = ["--multi_gpu", "--main_process_ip", "127.0.0.1", "--main_process_port", port] * (processes > 1)
    return python("-m", "accelerate.commands.launch", "--num_processes", processes, *many, *arguments, gpus=gpus)


def environment(gpus=False, **extra):
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    hidden = {} if gpus else {"CUDA_VISIBLE_DEVICES": ""}
    return {**os.environ, "GLOO_SOCKET_IFNAME": loopback, **hidden, "PYTHONPATH": str(ROOT), **extra}


def python(*arguments, check=True, env=None, gpus=False, **options):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=400, env=environment(gpus, **env or {}), **options
    )
    assert not check or result.returncode == 0, result.stderr[-4000:]
    return result
