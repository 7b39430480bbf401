"""This module defines the command `discourse-hf augment`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .._runtime.files import sole_writer
from .._runtime.processes import process_count
from ..models.errors import UserError
from .corpus import DataDir, Options, parse_options
from .options import Device


def augment(
    corpus: Annotated[str, typer.Argument(help="The corpus, such as news_discourse, wikinews or articles.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The .jsonl file to write. If it exists, it is continued.")
    ],
    data_dir: DataDir = None,
    option: Options = None,
    copies: Annotated[int, typer.Option(min=1, help="The number of paraphrases of each sentence.")] = 2,
    documents: Annotated[
        int | None, typer.Option(min=1, help="Paraphrase only a fixed sample of this many documents. Default: all.")
    ] = None,
    through: Annotated[
        str, typer.Option(help="The languages to translate through, separated by commas. The copies use them in turn.")
    ] = "de,ru",
    language: Annotated[str, typer.Option(help="The code of the corpus's own language.")] = "en",
    model: Annotated[
        str,
        typer.Option(
            help="A translation model, or a pattern with {source} and {target} that names one for each direction."
        ),
    ] = "Helsinki-NLP/opus-mt-{source}-{target}",
    temperature: Annotated[
        float,
        typer.Option(help="The sampling temperature. A higher one gives freer paraphrases, and 0 turns sampling off."),
    ] = 0.7,
    seed: Annotated[int, typer.Option(help="The seed of the sampling.")] = 0,
    batch_size: Annotated[int, typer.Option(min=1, help="The number of sentences that are translated at once.")] = 32,
    device: Device = None,
) -> None:
    """Paraphrase a corpus's training documents by back-translation, for a recipe's `augmented` key."""
    from ..corpora.catalogue import BUILDERS, check_corpus, load_corpus
    from ..inference.runtime import choose_device
    from ..results.guard import check_output
    from ..training.augment.augmented_rows import fixed_sample
    from ..training.augment.paraphrases import BackTranslation, Paraphrases, back_translate

    if process_count() > 1:
        raise UserError("augment runs in one process. Start the command without a launcher.")
    options, languages = parse_options(option), [code.strip() for code in through.split(",") if code.strip()]
    check_corpus(corpus, options)
    if BUILDERS[corpus].schema != "documents":
        raise UserError(f"{corpus} holds pairs, and augment paraphrases documents. Name another corpus.")
    settings = BackTranslation(model=model, language=language, through=languages, temperature=temperature, seed=seed)
    # The command continues its own file, so that may exist.
    check_output(output, overwrite=True, inputs=[data_dir] if data_dir else [])
    with sole_writer(output):
        paraphrases, target = Paraphrases.open(output, vars(settings)), choose_device(device)
        splits = load_corpus(corpus, data_dir, **options)
        if "train" not in splits:
            raise UserError(f"{corpus} has no train split, only {', '.join(splits)}. Check --data-dir.")
        rows = fixed_sample(splits["train"], documents)
        counts = back_translate(rows, paraphrases, settings, copies=copies, batch_size=batch_size, device=target)
    print(
        f"{output} has {copies} copies of {len(rows):,} documents. Of {counts['new']:,} new paraphrases, "
        f"{counts['unchanged']:,} came back unchanged, and {counts['failed']:,} failed and repeat their sentence.",
        file=sys.stderr,
    )
    if counts["failed"] > counts["new"] / 4:
        print("So many failures suggest that the model does not know a language of --through.", file=sys.stderr)
