"""`discourse-hf push`."""

from pathlib import Path
from typing import Annotated

import typer


def push(
    folder: Annotated[Path, typer.Argument(help="A saved model, a run's delta/, or an exported corpus.")],
    repository: Annotated[str, typer.Argument(help="Its name on the Hub, such as my-lab/news-roles.")],
    private: Annotated[bool, typer.Option("--private", help="Create it private, and refuse a public one.")] = False,
    revision: Annotated[str | None, typer.Option(help="The branch. Default: main.")] = None,
    message: Annotated[str | None, typer.Option(help="The commit's message.")] = None,
) -> None:
    """Publish a model or an exported corpus on the Hugging Face Hub, with the token of `hf auth login` or $HF_TOKEN."""
    from ..hub.push import push_folder

    print(push_folder(folder, repository, private=private or None, revision=revision, commit_message=message))
