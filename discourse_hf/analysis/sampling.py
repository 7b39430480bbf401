"""This module defines `sample`, which draws sentences or whole articles at random for a person to check."""

import logging
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ..inference.splitters import find_splitter
from ..models.errors import UserError
from ..reading.articles import ReadOptions
from ..reading.cells import label_name
from ..reading.columns import ColumnChoice, names_in
from ..results.checked import encoding_for, read_all_checked, sources_in
from ..results.checked_labels import Design
from ..results.codebook import Codebook, read_codebook
from ..results.label_columns import Head
from ..results.tagged import Tagged, all_heads, choose_heads
from ..results.tagged_files import Source, name_of, read_pieces
from ..results.tagged_reading import read_tagged
from .drawing.designs import (
    counts_undetermined_as_english,
    is_language_column,
    random_samples,
    strata_columns,
    strata_of,
    with_design,
    with_undetermined_as_english,
)
from .drawing.for_training import select_by_margin
from .drawing.forecast import forecast_for
from .drawing.random_draw import draw_articles
from .drawing.sample_files import GUESS, codebooks_for, sample_frame, write_sample
from .drawing.sampling_frames import later_articles
from .drawing.untagged import Untagged, is_labelled_table
from .groups import Groups, columns_for, find_groups
from .label_source import Labeller, check_labels, labeller_of, with_codebook
from .matching import check_source
from .outputs import check_output

logger = logging.getLogger(__name__)

_MAX_SIZES = {"articles": 10_000, "sentences": 50_000}
Pieces = Callable[[Collection[str] | None], Iterator[pd.DataFrame]]


def sample(
    tagged: Source,
    articles: int | None = None,
    *,
    sentences: int | None = None,
    by: str | Sequence[str] | None = None,
    seed: int = 0,
    labels: str | os.PathLike[str] | None = None,
    task: str | None = None,
    cross: str | Sequence[str] | None = None,
    after: Source | Sequence[Source] | None = None,
    for_training: bool = False,
    detect: float = 5,
    coder: str = "",
    show_guess: bool = False,
    date_format: str | None = None,
    model: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    id_column: str | None = None,
    headline_column: str | None = None,
    text_column: str | None = None,
    no_header: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    no_headline: bool = False,
    whole_texts: bool = False,
    splitter: str | None = None,
) -> pd.DataFrame:
    """Draw a random sample of sentences for a person to check.

    ```python
    drawn = sample("roles.csv", sentences=1000, by="outlet", output="check.xlsx")
    ```

    Args:
        tagged: A DataFrame from `to_frame`, or a file from `discourse-hf tag`. With `labels`, it can also be a
            DataFrame, a file or a folder of untagged articles.
        articles: The number of whole articles to draw. Give either this or `sentences`.
        sentences: The number of sentences to draw. Each drawn article gives five.
        by: The kept columns by which the sample is stratified. Each group gets the same number of articles.
        seed: The seed of the draw. With the same seed, a larger sample begins with the smaller one.
        labels: A YAML codebook with your own labels, their meanings and the rules for coders.
        task: One of several heads in `tagged`. By default it is the first.
        cross: Further heads, which the coder labels too.
        after: Checked samples from before the archive grew. Only the articles that were added since are drawn.
        for_training: Whether to pick the sentences that would teach the model most, in place of a random draw.
        detect: A difference in percentage points. The forecast gives the sample size that detects it.
        coder: The name of the person who will check the sample.
        show_guess: Whether to show the model's label to the coder, whom it may influence.
        date_format: The format of ambiguous dates, such as `%d/%m/%Y`.
        model: The folder of your own model, from which the meanings of its labels are taken.
        output: A .xlsx, .csv or .html file to which the sample is also written.
        overwrite: Whether an existing output may be replaced.
        id_column: The column with the ids of untagged articles.
        headline_column: The column with their headlines.
        text_column: The column with their texts.
        no_header: Whether their table lacks a header row.
        sheet: The sheet to read in a workbook.
        encoding: The encoding of the files that are not in UTF-8.
        input_format: The format of the untagged files, if their extension does not give it.
        no_headline: Whether the first line of a text file is part of its body.
        whole_texts: Whether each row is a whole text, even if it has only one sentence.
        splitter: How untagged articles are split into sentences, as for `discourse-hf tag`.

    Returns:
        A table with a row for each sentence of the drawn articles. The coder fills in `checked_label` where `drawn` is
        true. Its `attrs` hold the `forecast` of the intervals' widths.
    """
    _check_size(articles, sentences, detect)
    if for_training and (articles or by):
        raise UserError("--for-training picks single sentences from all groups. Give --sentences, and no --by.")
    path = check_output(output, overwrite, [tagged, *sources_in(after)])
    earlier = random_samples(with_design(read_all_checked(after, sheet, encoding=encoding), None))
    names = names_in(by) or strata_columns(earlier)
    kept = columns_for([*names, *strata_columns(earlier)])
    codebook = None if labels is None else read_codebook(Path(labels))
    table_encoding = encoding_for(tagged, encoding)
    pieces: Pieces = partial(read_pieces, tagged, encoding=table_encoding)
    untagged = None
    if codebook and not is_labelled_table(tagged, codebook, table_encoding):
        columns = ColumnChoice(id=id_column, headline=headline_column, text=text_column, keep=tuple(kept))
        options = ReadOptions(
            columns=columns,
            encoding=encoding,
            sheet=sheet,
            header=not no_header,
            find_headline=not no_headline,
            whole_texts=whole_texts,
        )
        untagged = Untagged(tagged, options, find_splitter(splitter), input_format)
        pieces = untagged.pieces
    archive = read_tagged(
        pieces(None),
        name_of(tagged),
        partial(_choose_heads, task=task, cross=names_in(cross), codebook=codebook),
        columns=kept,
        excerpt={article.key for file in earlier for article in file.articles},
    )
    labeller = Labeller() if untagged else labeller_of(tagged, archive)
    codebook = codebook or labeller.codebook
    if codebook and archive.tags:
        archive = _with_codebook(archive, codebook)
    check_labels(archive)
    codebooks = codebooks_for(archive, codebook, labeller.meanings, None if model is None else Path(model))
    if show_guess and not archive.tags:
        raise UserError(f"{archive.name} has no guess at these labels to show. Leave out --show-guess.")

    population = np.ones(len(archive.articles), dtype=bool)
    if earlier:
        check_source(archive, earlier)
        population = later_articles(archive, earlier, strata_of(archive, earlier, date_format))
    joins_undetermined = counts_undetermined_as_english(earlier) if earlier else any(map(is_language_column, names))
    strata = _strata(with_undetermined_as_english(archive) if joins_undetermined else archive, names, date_format)
    if for_training and sentences:
        designs = _pick_for_training(archive, population, sentences)
    else:
        size = {"articles": articles, "sentences": sentences}
        designs = draw_articles(archive, strata, population, seed=seed, model=labeller.identity, **size)
    designs = {
        article: replace(design, shows_guess=show_guess, joins_undetermined=joins_undetermined)
        for article, design in designs.items()
    }

    shortfall = _shortfall(archive, designs, articles, sentences)
    for remark in (*archive.remarks(), *labeller.remarks, *strata.remarks(archive), *shortfall):
        logger.warning("%s", remark)
    guesses = _guesses(archive, list(designs), codebooks) if show_guess else {}
    texts = _read_texts(archive, pieces, list(designs))
    frame = sample_frame(archive, texts, designs, strata, codebooks, shown=guesses, coder=coder)
    frame.attrs["forecast"] = (
        [] if for_training else forecast_for(archive, codebooks, strata, population, designs, detect)
    )
    frame.attrs["unit"] = archive.unit
    if path:
        write_sample(frame, path, codebooks)
    return frame


def _check_size(articles: int | None, sentences: int | None, detect: float) -> None:
    if (articles is None) == (sentences is None):
        raise UserError("say how much to draw: either --sentences, such as 1000, or --articles.")
    unit, count = ("articles", articles) if sentences is None else ("sentences", sentences)
    if not isinstance(count, int | np.integer) or not 1 <= count <= _MAX_SIZES[unit]:
        raise UserError(f"a sample has from 1 to {_MAX_SIZES[unit]:,} {unit}, not {count}.")
    if not 0.1 <= detect <= 100:
        raise UserError(f"--detect is a difference of 0.1 to 100 percentage points, such as 5, not {detect}.")


def _choose_heads(
    columns: Sequence[str], source: str, *, task: str | None, cross: Sequence[str], codebook: Codebook | None
) -> list[Head]:
    """Choose the heads. If none has the codebook's labels, the result is empty and only the sentences are used."""
    if codebook is None:
        return choose_heads(columns, source, task, cross)
    heads = choose_heads(columns, source, task, cross, codebook.labels) if all_heads(columns) or task or cross else []
    if not heads or {*map(label_name, heads[0].labels)} in (set(), {*codebook.labels}):
        return heads
    if task or cross:
        raise UserError(f"that head of {source} has other labels than the codebook. Leave out --task and --cross.")
    return []


def _with_codebook(archive: Tagged, codebook: Codebook) -> Tagged:
    return replace(archive, tags=[with_codebook(archive.tags[0], codebook, archive.name), *archive.tags[1:]])


def _strata(archive: Tagged, names: Sequence[str], date_format: str | None) -> Groups:
    """Group the archive into strata, and refuse a column that changes within an article."""
    strata = find_groups(archive, names, date_format)
    if (differs := strata.of_sentence != strata.of_sentence[archive.first_rows][archive.article]).any():
        identifier = archive.articles["id"][archive.article[differs][0]]
        raise UserError(
            f"--by {','.join(names)} changes within the article {identifier!r}, and a sample draws articles. Leave "
            "that column out here; shares can still group by it."
        )
    return strata


def _pick_for_training(archive: Tagged, population: np.ndarray, count: int) -> dict[int, Design]:
    """Select the `count` sentences whose labels would teach the model most, by margin sampling.

    The result maps the row of each article to a `Design` that lists its selected sentences. The article with the most
    informative sentence comes first. A sentence that occurs several times is selected only once.
    """
    if not archive.tags or archive.tags[0].scores is None:
        raise UserError(
            "--for-training needs a first model's probabilities for these labels. Train one, and tag with it."
        )
    # The table does not say which sentences of a training article have a label already.
    rows = np.flatnonzero((population & ~archive.trained)[archive.article])
    if not len(rows):
        raise UserError(f"every article of {archive.name} trained the model. Tag others, and pick from those.")
    rows, tags = rows[~pd.Series(archive.hashes[rows]).duplicated()], archive.tags[0]
    rows = rows[select_by_margin(tags.probabilities[rows], count, multilabel=tags.head.multilabel)]
    numbers = pd.Series(archive.number[rows]).groupby(archive.article[rows], sort=False)
    return {
        article: Design(length=int(archive.sizes[article]), drawn=sorted(own.tolist()), for_training=True)
        for article, own in numbers
    }


def _shortfall(
    archive: Tagged, designs: dict[int, Design], articles: int | None, sentences: int | None
) -> Iterator[str]:
    """Yield a warning if the archive is smaller than the sample that was asked for."""
    drawn = sum(len(design.drawn) for design in designs.values())
    if len(designs) < (articles or 0) or drawn < (sentences or 0):
        size = f"{len(designs):,} articles" if articles else f"{drawn:,} {archive.unit}s"
        yield f"{archive.name} has only {size} to draw, so all of them are drawn."


def _read_texts(archive: Tagged, pieces: Pieces, drawn: list[int]) -> pd.DataFrame:
    """Read the sentences of the `drawn` articles, in the order of the draw.

    This reads the archive a second time, since keeping all of its text from the first pass would fill the memory.
    """
    keys, ids = archive.articles["key"][drawn], archive.articles["id"]
    # An article's key depends on those before it whose id reads alike.
    alike = ids.str.lstrip("'").str.strip()
    again = read_tagged(pieces(set(ids[alike.isin(alike[drawn])])), archive.name, lambda *_: [], excerpt=set(keys))
    rows = again.excerpt
    if rows["text"].eq("").all():
        raise UserError(f"{archive.name} has no text to check. Keep the column text in it.")
    places = pd.Index(keys).get_indexer(again.articles["key"][rows["article"]])
    return rows.assign(article=np.array(drawn)[places]).iloc[np.lexsort((rows["sentence"], places))]


def _guesses(archive: Tagged, articles: list[int], codebooks: Sequence[Codebook]) -> dict[str, list[str]]:
    """Return the columns that show the model's labels to the coder."""
    rows = archive.rows_of(articles)
    return {
        codebook.column(GUESS): ["|".join(np.array(tags.head.labels)[chosen]) for chosen in tags.chosen[rows]]
        for codebook, tags in zip(codebooks, archive.tags, strict=True)
    }
