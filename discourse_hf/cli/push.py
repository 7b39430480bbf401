"""This module defines the command `discourse-hf push`."""

from pathlib import Path
from typing import Annotated

import typer


def push(
    folder: Annotated[
        Path, typer.Argument(help="The folder of a saved model, of a run's delta, or of an exported corpus.")
    ],
    repository: Annotated[str, typer.Argument(help="The repository's name on the Hub, such as my-lab/news-roles.")],
    private: Annotated[
        bool | None,
        typer.Option(
            "--private/--public",
            help="Who can see the repository. Default: private if the corpus is not known to be open.",
        ),
    ] = None,
    revision: Annotated[str | None, typer.Option(help="The branch to push to. Default: main.")] = None,
    message: Annotated[str | None, typer.Option(help="The commit's message.")] = None,
) -> None:
    """Publish a model or an exported corpus on the Hugging Face Hub, with the token of `hf auth login` or $HF_TOKEN."""
    from ..hub.publishing import push_folder

    print(push_folder(folder, repository, private=private, revision=revision, commit_message=message))
