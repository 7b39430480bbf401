"""Optuna's choice of the next point, and its pruning.

The study is made anew from the finished trials each time, so a search resumes from its own file alone.
"""

import random
from collections.abc import Sequence
from typing import Any

from .space import Point, Space
from .trial import ShouldStop

_RANDOM_TRIALS = 10
_ATTEMPTS = 20
# Only finished trials set the bar, so each pruning raises it. At the median, nearly every later trial would be pruned.
_KEPT_PERCENT = 90


def require_optuna() -> Any:
    try:
        import optuna
    except ImportError as error:
        raise ValueError("--trials needs the 'search' extra. Install it with: pip install optuna") from error
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna


def propose(space: Space, trials: Sequence[dict[str, Any]]) -> tuple[Point, ShouldStop]:
    """A point that no trial has had. There must be one."""
    optuna = require_optuna()
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=len(trials), n_startup_trials=_RANDOM_TRIALS),
        pruner=optuna.pruners.PercentilePruner(_KEPT_PERCENT, n_startup_trials=_RANDOM_TRIALS, n_warmup_steps=1),
    )
    # Optuna chooses positions in the lists, so that neighbouring numbers count as alike.
    kinds = {
        key: optuna.distributions.IntDistribution(0, len(values) - 1)
        if all(type(value) in (int, float) for value in values)
        else optuna.distributions.CategoricalDistribution(range(len(values)))
        for key, values in space.values.items()
    }
    for trial in trials:
        study.add_trial(
            optuna.trial.create_trial(
                state=optuna.trial.TrialState.PRUNED if trial["pruned"] else optuna.trial.TrialState.COMPLETE,
                params={key: space.values[key].index(value) for key, value in trial["point"].items()},
                distributions=kinds,
                value=None if trial["pruned"] else trial["objective"],
                intermediate_values=dict(enumerate(trial["curve"])),
            )
        )
    tried, generator = [trial["point"] for trial in trials], random.Random(len(trials))
    while True:
        if len(study.trials) >= len(trials) + _ATTEMPTS:
            study.enqueue_trial({key: generator.randrange(len(values)) for key, values in space.values.items()})
        asked = study.ask(kinds)
        if (point := {key: space.values[key][at] for key, at in asked.params.items()}) not in tried:
            break
        study.tell(asked, state=optuna.trial.TrialState.FAIL)

    def should_stop(step: int, value: float) -> bool:
        asked.report(value, step)
        return bool(asked.should_prune())

    return point, should_stop
