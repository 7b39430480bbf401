"""`discourse-hf push`."""

from pathlib import Path
from typing import Annotated

import typer


def push(
    folder: Annotated[Path, typer.Argument(help="A saved model, a run's delta/, or an exported corpus.")],
    repository: Annotated[str, typer.Argument(help="Its name on the Hub, such as my-lab/news-roles.")],
    private: Annotated[
        bool | None,
        typer.Option("--private/--public", help="Default: private for a corpus that is not known to be open."),
    ] = None,
    revision: Annotated[str | None, typer.Option(help="The branch. Default: main.")] = None,
    message: Annotated[str | None, typer.Option(help="The commit's message.")] = None,
) -> None:
    """Publish a model or an exported corpus on the Hugging Face Hub, with the token of `hf auth login` or $HF_TOKEN."""
    from ..hub.publishing import push_folder

    print(push_folder(folder, repository, private=private, revision=revision, commit_message=message))
