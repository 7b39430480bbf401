"""This module runs `discourse-hf tag` when a language model gives the labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .._runtime.terminal import printable
from ..models.errors import UserError
from .bulk_run import report, say
from .tables import counted

if TYPE_CHECKING:
    from ..inference.destination import Destination
    from ..inference.language_model.labeller import LanguageModelLabeller
    from ..models.splitting import Splitter
    from ..results.survey import Survey


def check_labeller_options(llm: str | None, *, for_llm: Mapping[str, object], for_tagger: Mapping[str, object]) -> None:
    """Refuse an option that is meant for the other kind of labeller. Both mappings give options' values by name."""
    unused = for_llm if llm is None else for_tagger
    for name, value in unused.items():
        if value is None or value is False:
            continue
        if llm is None:
            raise UserError(f"{name} is for a language model. Name one, as in --labels codebook.yaml --llm MODEL.")
        raise UserError(f"{name} is for a trained tagger, and --llm labels with a language model. Give only one.")
    if llm is not None and for_llm["--labels"] is None:
        raise UserError("a language model needs a codebook. Name a YAML file that lists your labels with --labels.")


def open_labeller(
    labels: Path,
    model: str,
    url: str | None,
    concurrency: int | None,
    *,
    destination: "Destination",
    splitter: "Splitter",
    keep: Sequence[str],
) -> "LanguageModelLabeller":
    """Read the codebook and the stored answers, and validate the service. Nothing is sent yet."""
    from ..inference.language_model.asking import DEFAULT_CONCURRENCY, Asker
    from ..inference.language_model.labeller import LanguageModelLabeller, store_folder
    from ..inference.language_model.prompts import Prompt
    from ..inference.language_model.service import Service
    from ..results.codebook import read_codebook

    service, prompt = Service.named(model, url), Prompt(read_codebook(labels))
    concurrency = DEFAULT_CONCURRENCY if concurrency is None else concurrency
    return LanguageModelLabeller(Asker(service, prompt, store_folder(destination), concurrency), splitter, keep)


def print_estimate(labeller: "LanguageModelLabeller", survey: "Survey") -> None:
    """Print the first request, and what the whole input would take."""
    estimate, asker = labeller.estimate(survey), labeller.asker
    lines = [estimate.prompt, ""] if estimate.prompt else []
    lines += [
        f"Model: {asker.service.model}, at {asker.service}",
        f"Prompt digest: {asker.prompt.digest}",
        f"Input: {counted(estimate.articles, 'article')} ({counted(estimate.sentences, 'sentence')})",
        f"To send: {counted(estimate.requests, 'request')}, with about {estimate.input_tokens:,} input tokens and "
        f"{estimate.output_tokens:,} output tokens",
    ]
    if estimate.stored_requests:
        lines.append(f"Already answered, or for copies of an article: {counted(estimate.stored_requests, 'request')}")
    lines.append("The tokens are estimated, without second tries or a model's reasoning. Nothing was sent.")
    print(printable("\n".join(lines)))


def run_labeller(
    labeller: "LanguageModelLabeller", survey: "Survey", destination: "Destination", settings: Mapping[str, object]
) -> None:
    """Label the input, and say what was requested, also if the run stops early."""
    asker = labeller.asker
    say(f"Labelling with {asker.service.model}, at {asker.service}.")
    try:
        work = labeller.run(survey, destination, settings)
    except BaseException:
        if asker.usage.requests:
            advice = "Repeat the command" if destination.is_stream else "Repeat the command with --resume"
            say(f"The answers to {counted(asker.usage.requests, 'request')} are stored. {advice} to go on.")
        raise
    report(f"Tagged {counted(work.labelled, 'article')} ({counted(work.sentences, 'sentence')})", work)
    usage = asker.usage
    tokens = f", with {usage.input_tokens:,} input and {usage.output_tokens:,} output tokens"
    say(f"The model answered {counted(usage.requests, 'new request')}{tokens if usage.input_tokens else ''}.")
    say(f"Its answers are stored in {asker.store.folder}, and are never requested again.")
