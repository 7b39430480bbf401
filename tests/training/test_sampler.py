from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.training.batches import TaskSampler

SIZES, WEIGHTS = {"main": 40, "small": 6, "off": 9}, {"main": 0.8, "small": 0.2, "off": 0}


def test_the_two_readings_of_alpha():
    proportional, even = (
        TaskSampler(sizes=SIZES, weights=WEIGHTS, batch_size=2, sampling=s) for s in ("proportional", "even")
    )
    assert Counter(task for task, _ in proportional) == {"main": 20, "small": 5}
    assert Counter(task for task, _ in even) == {"main": 20, "small": 20}
    assert (proportional.loss_scale("small"), even.loss_scale("small")) == (1, 0.2)


def test_a_small_task_carries_on_from_epoch_to_epoch():
    sampler = TaskSampler(sizes=SIZES, weights=WEIGHTS, batch_size=2)
    seen = Counter(
        i for epoch in range(3) for task, batch in sampler.batches_of_epoch(epoch) if task == "small" for i in batch
    )
    assert seen == dict.fromkeys(range(6), 5)
    assert sampler.batches_of_epoch(0) != sampler.batches_of_epoch(1)


@given(st.integers(1, 30), st.integers(1, 5), st.integers(1, 4), st.floats(0, 3), st.integers(0, 5))
def test_processes_share_one_pass_over_the_primary_task(size, batch_size, processes, weight, seed):
    common = {
        "sizes": {"main": size, "other": 4},
        "weights": {"main": 1, "other": weight},
        "batch_size": batch_size,
        "seed": seed,
    }
    alone = list(TaskSampler(**common))
    assert sorted(i for task, batch in alone if task == "main" for i in batch) == list(range(size))
    samplers = [TaskSampler(**common, processes=processes, rank=rank) for rank in range(processes)]
    dealt = [batch for step in zip(*samplers, strict=True) for batch in step]
    assert dealt[: len(alone)] == alone
    assert len(dealt) == len(samplers[0]) * processes < len(alone) + processes
