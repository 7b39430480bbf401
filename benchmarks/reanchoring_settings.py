"""Find the settings under which the re-anchoring risk depends on the input. The test split is not read.

    python benchmarks/reanchoring_settings.py

A row that results/reanchoring_settings.json already has is not run again.
"""

import json

from relations import REANCHORING, RECIPE, vae_statistics
from results_file import RESULTS, save_results

from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.trials import trial_of

_NAME, _KEYS = "reanchoring_settings", ("anchor_scale", "kl_weight", "alpha_and_beta")
_POINTS = (
    *((scale, weight, 0.5) for scale in (1, 0.1) for weight in (0.01, 0.5)),
    (0.03, 0.5, 0.5),
    *((0.03, 0.1, strength) for strength in (0.5, 4, 16)),
)
_QUICK = "--trainable_layers 2 --num_train_epochs 2 --seed 0"


def main() -> None:
    path = RESULTS / f"{_NAME}.json"
    rows = json.loads(path.read_bytes())["rows"] if path.exists() else []
    for scale, weight, strength in _POINTS:
        point = dict(zip(_KEYS, (scale, weight, strength), strict=True))
        if any(point.items() <= row.items() for row in rows):
            continue
        overrides = f"--anchor_scale {scale} --kl_weight {weight} --alpha {strength} --beta {strength}"
        with trial_of(read_recipe(RECIPE, f"{REANCHORING} {_QUICK} {overrides}".split())) as trial:
            validation = {key: trial.scores[key] for key in ("accuracy", "macro_f1")}
            rows.append({**point, **vae_statistics(trial), "validation": validation})
        save_results(_NAME, {"rows": rows})


if __name__ == "__main__":
    main()
