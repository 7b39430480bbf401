"""`discourse-hf distil`."""

import typer

from .train import Overwrite, RecipeFile, read_given_recipe, train_and_report


def distil(context: typer.Context, recipe: RecipeFile, overwrite: Overwrite = False) -> None:
    """Teach a model from trained ones: they label unlabelled text, and it learns from that and the annotated corpora.

    The recipe is one for `train` with a `distil` section, and takes the same options, such as --distil.data_dir
    archive/ --distil.teachers runs/a/model,runs/b/model. The teachers' labels are stored, so the same command continues
    an interrupted labelling; add --resume_from_checkpoint to continue the training too.
    """
    parsed = read_given_recipe(recipe, context)
    if parsed.distil is None:
        raise ValueError(
            f"{recipe} names no teacher. Add, for example: distil: {{teachers: [bundled], data_dir: archive}}"
        )
    train_and_report(parsed, overwrite)
