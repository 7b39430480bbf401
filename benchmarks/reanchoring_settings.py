"""Which anchor scales and KL weights make the re-anchoring risk depend on the input. The test split is not read.

python benchmarks/reanchoring_settings.py
"""

from relations import REANCHORING, RECIPE, vae_statistics
from results_file import save_results

from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.search.trial import trial_of

_SCALES_AND_WEIGHTS = ((1, 0.01), (1, 0.5), (0.1, 0.01), (0.1, 0.5), (0.03, 0.5))
_QUICK = "--trainable_layers 2 --num_train_epochs 2 --seed 0"


def main() -> None:
    rows = []
    for scale, weight in _SCALES_AND_WEIGHTS:
        overrides = f"{REANCHORING} {_QUICK} --anchor_scale {scale} --kl_weight {weight}"
        with trial_of(read_recipe(RECIPE, overrides.split())) as trial:
            validation = {key: trial.scores[key] for key in ("accuracy", "macro_f1")}
            rows.append({"anchor_scale": scale, "kl_weight": weight, **vae_statistics(trial), "validation": validation})
    save_results("reanchoring_settings", {"rows": rows})


if __name__ == "__main__":
    main()
