"""Draws sentences or whole articles at random, for a person to check."""

import json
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
from ..reading.columns import ColumnChoice
from ..results.checked import CHECKED_LABEL, DESIGN_COLUMNS, Design, read_all_checked, sources_in
from ..results.codebook import Codebook, read_codebook
from ..results.frames import names_in
from ..results.meanings import codebook
from ..results.tagged import Tagged, all_heads, choose_heads, read_tagged
from ..results.tagged_files import Head, Source, name_of, read_pieces
from .coders import check_source
from .designs import with_design
from .drawing import draw_articles, is_drawn
from .for_training import worth_labelling
from .forecast import forecast_for
from .groups import Groups, columns_for, find_groups
from .outputs import check_output
from .sample_files import GUESS, write_sample
from .untagged import Untagged, has_sentence_rows
from .weighting import later_articles

logger = logging.getLogger(__name__)

_MOST = {"articles": 10_000, "sentences": 50_000}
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
    splitter: str | None = None,
) -> pd.DataFrame:
    """Draws random sentences to check: a row for each, in its article, with a `checked_label` to fill in if `drawn`.

        sample("roles.csv", sentences=1000, by="outlet", output="check.xlsx")

    `tagged` is a frame from `to_frame`, or a file from `discourse-hf tag`; with `labels`, a codebook, it may be a
    frame, a file or a folder of untagged articles. The groups that `by` names get equal numbers. `for_training`
    picks what would teach the model most, in place of a random draw. The frame's `attrs` hold the `forecast`, and
    `output` also writes the sample, as .xlsx, .csv or .html. See `docs/shares.md`.
    """
    _check_size(articles, sentences, detect)
    if for_training and (articles or by):
        raise UserError("--for-training picks single sentences from all groups. Give --sentences, and no --by.")
    path = check_output(output, overwrite, [tagged, *sources_in(after)])
    earlier = with_design(read_all_checked(after, sheet), None)
    before = list(dict.fromkeys(name for file in earlier for name in file.drawn_by or ()))
    names, book = names_in(by) or before, None if labels is None else read_codebook(Path(labels))
    kept = columns_for([*names, *before])
    pieces: Pieces = partial(read_pieces, tagged)
    if book and not has_sentence_rows(tagged):
        columns = ColumnChoice(id=id_column, headline=headline_column, text=text_column, keep=tuple(kept))
        options = ReadOptions(
            columns=columns, encoding=encoding, sheet=sheet, header=not no_header, find_headline=not no_headline
        )
        pieces = Untagged(tagged, options, find_splitter(splitter), input_format).pieces
    archive = read_tagged(
        pieces(None),
        name_of(tagged),
        partial(_heads, task=task, cross=names_in(cross), book=book),
        columns=kept,
        excerpt={article.key for file in earlier for article in file.articles},
    )
    if book and archive.tags:
        archive = replace(archive, tags=[archive.tags[0].offering(book.labels), *archive.tags[1:]])
    books = _books(archive, book, model)
    if show_guess and not archive.tags:
        raise UserError(f"{archive.name} has no guess at these labels to show. Leave out --show-guess.")
    population = np.ones(len(archive.articles), dtype=bool)
    if earlier:
        check_source(archive, earlier)
        population = later_articles(archive, earlier, find_groups(archive, before, date_format))
    strata = _strata(archive, names, date_format)
    if not (population & ~archive.articles["trained"]).any():
        raise UserError(f"every article of {archive.name} trained the model. Tag others, and draw from those.")
    if for_training and sentences:
        designs = _picked(archive, population, sentences)
    else:
        designs = draw_articles(archive, strata, population, seed, articles=articles, sentences=sentences)
    for remark in (*archive.remarks(), *strata.remarks(archive), *_remarks(archive, designs, articles, sentences)):
        logger.warning("%s", remark)
    frame = _frame(archive, _texts(archive, pieces, list(designs)), designs, strata, books, coder, show_guess)
    frame.attrs["forecast"] = [] if for_training else forecast_for(archive, books, strata, population, designs, detect)
    if path:
        write_sample(frame, path, books)
    return frame


def _check_size(articles: int | None, sentences: int | None, detect: float) -> None:
    if (articles is None) == (sentences is None):
        raise UserError("say how much to draw: either --sentences, such as 1000, or --articles.")
    unit, count = ("articles", articles) if sentences is None else ("sentences", sentences)
    if not isinstance(count, int | np.integer) or not 1 <= count <= _MOST[unit]:
        raise UserError(f"a sample has from 1 to {_MOST[unit]:,} {unit}, not {count}.")
    if not 0.1 <= detect <= 100:
        raise UserError(f"--detect is a difference of 0.1 to 100 percentage points, such as 5, not {detect}.")


def _heads(
    columns: Sequence[str], source: str, *, task: str | None, cross: Sequence[str], book: Codebook | None
) -> list[Head]:
    """None where no head has the codebook's labels: the archive then only gives the sentences."""
    if book is None:
        return choose_heads(columns, source, task, cross)
    heads = choose_heads(columns, source, task, cross, book.labels) if all_heads(columns) or task or cross else []
    if not heads or {*map(label_name, heads[0].labels)} in (set(), {*book.labels}):
        return heads
    if task or cross:
        raise UserError(f"that head of {source} has other labels than the codebook. Leave out --task and --cross.")
    return []


def _books(archive: Tagged, own: Codebook | None, model: str | os.PathLike[str] | None) -> list[Codebook]:
    folder = None if model is None else Path(model)
    books = [own] if own else []
    for head in [tags.head for tags in archive.tags[len(books) :]]:
        name = head.name or "first" if books else ""
        books.append(replace(codebook(head.labels, folder), name=name, multilabel=head.multilabel))
    if own and archive.tags and (unknown := archive.tags[0].head.labels[len(own.labels) :]):
        raise UserError(f"{archive.name} has the label {unknown[0]!r}, which the codebook lacks. Add it, or mend it.")
    return books


def _strata(archive: Tagged, names: Sequence[str], date_format: str | None) -> Groups:
    strata = find_groups(archive, names, date_format)
    if (differs := strata.of_sentence != strata.of_sentence[archive.firsts][archive.article]).any():
        identifier = archive.articles["id"][archive.article[differs][0]]
        raise UserError(
            f"--by {','.join(names)} changes within the article {identifier!r}, and a sample draws articles. Leave "
            "that column out here; shares can still group by it."
        )
    return strata


def _picked(archive: Tagged, population: np.ndarray, count: int) -> dict[int, Design]:
    """The articles in the order of their best sentences. A text that stands many times is picked once."""
    if not archive.tags or archive.tags[0].scores is None:
        raise UserError(
            "--for-training needs a first model's probabilities for these labels. Train one, and tag with it."
        )
    rows = np.flatnonzero((population & ~archive.articles["trained"].to_numpy())[archive.article])
    rows, tags = rows[~pd.Series(archive.hashes[rows]).duplicated()], archive.tags[0]
    rows = rows[worth_labelling(tags.probabilities[rows], count, multilabel=tags.head.multilabel)]
    numbers = pd.Series(archive.number[rows]).groupby(archive.article[rows], sort=False)
    return {
        article: Design(length=int(archive.sizes[article]), drawn=sorted(own.tolist()), for_training=True)
        for article, own in numbers
    }


def _remarks(archive: Tagged, designs: dict[int, Design], articles: int | None, sentences: int | None) -> Iterator[str]:
    if trained := archive.articles["trained"].sum():
        yield f"Articles that trained the model are passed over ({trained:,})."
    drawn = sum(len(design.drawn) for design in designs.values())
    if len(designs) < (articles or 0) or drawn < (sentences or 0):
        size = f"{len(designs):,} articles" if articles else f"{drawn:,} sentences"
        yield f"{archive.name} has only {size} to draw, so all of them are drawn."


def _texts(archive: Tagged, pieces: Pieces, drawn: list[int]) -> pd.DataFrame:
    """The rows of the `drawn` articles in order, from a second pass: an archive's text would not fit in memory."""
    keys, ids = archive.articles["key"][drawn], archive.articles["id"]
    # An article's key depends on those before it whose id reads alike.
    alike = ids.str.lstrip("'").str.strip()
    again = read_tagged(pieces(set(ids[alike.isin(alike[drawn])])), archive.name, lambda *_: [], excerpt=set(keys))
    rows = again.excerpt
    if rows["text"].eq("").all():
        raise UserError(f"{archive.name} has no text to check. Keep the column text in it.")
    turns = pd.Index(keys).get_indexer(again.articles["key"][rows["article"]])
    return rows.assign(article=np.array(drawn)[turns]).iloc[np.lexsort((rows["sentence"], turns))]


def _frame(
    archive: Tagged,
    texts: pd.DataFrame,
    designs: dict[int, Design],
    strata: Groups,
    books: Sequence[Codebook],
    coder: str,
    show_guess: bool,
) -> pd.DataFrame:
    drawn, rows = list(designs), archive.rows_of(list(designs))
    owners, crossed = archive.article[rows], {book.name: (list(book.labels), book.multilabel) for book in books[1:]}
    guesses = {
        book.column(GUESS): ["|".join(np.array(tags.head.labels)[chosen]) for chosen in tags.chosen[rows]]
        for book, tags in zip(books, archive.tags if show_guess else (), strict=False)
    }
    recorded = (
        archive.articles["key"][drawn],
        ",".join(strata.values),
        list(map(strata.name, strata.of_sentence[archive.firsts[drawn]])),
        [design.articles for design in designs.values()],
        "multilabel" if books[0].multilabel else "multiclass",
        json.dumps(books[0].labels),
        [replace(design, crossed=crossed, shows_guess=show_guess).cell() for design in designs.values()],
    )
    record = pd.DataFrame(dict(zip(DESIGN_COLUMNS, recorded, strict=True))).loc[owners].reset_index(drop=True)
    frame = pd.DataFrame(
        {"id": archive.articles["id"].to_numpy()[owners], "sentence": archive.number[rows].astype(int)}
        | {"text": texts["text"].to_numpy(), "drawn": is_drawn(archive, designs, rows)}
        | {book.column(CHECKED_LABEL): "" for book in books}
        | guesses
        | {"coder": coder, "checked_at": "", "headline": texts["headline"].to_numpy()}
    )
    return frame.join(record)
