import os

import psutil
import pytest
import torch

from discourse_hf._runtime.processes import use_all_cores


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"ACCELERATE_MIXED_PRECISION": "no"}, [8]),
        ({"LOCAL_WORLD_SIZE": "2"}, [4]),
        ({"LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "3"}, []),
        ({"LOCAL_WORLD_SIZE": "2", "MKL_NUM_THREADS": "1"}, []),
        ({}, []),
    ],
)
def test_a_launchers_single_thread_gives_way_to_a_share_of_the_cores(monkeypatch, variables, expected):
    calls = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", {"OMP_NUM_THREADS": "1", **variables})
        patch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
        patch.setattr(psutil, "cpu_count", lambda logical: 8)
        patch.setattr(torch, "set_num_threads", calls.append)
        use_all_cores()
    assert calls == expected
