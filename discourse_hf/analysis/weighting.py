"""How many of the archive's sentences each checked one stands for. A sample that cannot say is refused."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..models.errors import UserError
from ..results.checked import CheckedFile, Design
from ..results.tagged import Tagged
from .coders import places_in
from .designs import UNKNOWN_SEED, designs_of
from .drawing import digest_of, sentence_weight, sum_of_digests
from .groups import Groups

_MOST_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Weights:
    """`of_row` is for the archive's excerpt, and 0 for a sentence that does not correct the shares.

    `covered` says for each article whether any of its stratum is checked. `each` has the numbers of sentences that the
    samples took from an article, 0 being all; it is empty where sentences were drawn singly.
    """

    of_row: np.ndarray
    covered: np.ndarray
    drawn_by: tuple[str, ...]
    each: set[int]
    cautions: list[str]


class _Population(NamedTuple):
    """A stratum as it was when a sample was drawn from it. The `digest` is 0 where it is not known."""

    by: tuple[str, ...]
    stratum: int
    articles: int
    digest: int


class _Drawn(NamedTuple):
    """An article of a sample. `rows` are those of its drawn sentences in the archive's excerpt."""

    article: int
    id: str
    rows: list[int]
    is_finished: bool
    design: Design


class _Beginning(NamedTuple):
    """The finished articles that begin a stratum's draw, and those that do not fit it: the number `skipped` among
    them, the `strays` that are finished further on, and the `unfinished` ones that stand before a finished one."""

    used: list[_Drawn]
    skipped: int
    strays: list[_Drawn]
    unfinished: list[_Drawn]


def weigh(tagged: Tagged, files: Sequence[CheckedFile], labelled: np.ndarray, groups: Groups) -> Weights:
    """`labelled` says which rows of the excerpt some coder has done. `groups` are by all the files' strata at once.

    Each stratum must be just what the samples were drawn from: one population, or several that came one after another.
    """
    owners, trained = tagged.excerpt["article"].to_numpy(), tagged.articles["trained"].to_numpy()
    strata, found = _populations(tagged, files, labelled | trained[owners], groups)
    of_article = strata.of_sentence[tagged.firsts]
    of_row, covered, beginnings = np.zeros(len(labelled)), np.zeros(len(of_article), dtype=bool), []
    for stratum, populations in found.items():
        members = of_article == stratum
        _check_population(populations, tagged, members, strata.name(stratum), files)
        draws = [list(_beginnings(drawn)) for drawn in populations.values()]
        parts = [_averaged(own, tagged) * ~trained[owners] for own in draws]
        beginnings += [beginning for own in draws for beginning in own]
        if all(part.any() for part in parts):
            covered[members], total = True, np.sum(parts, 0)
            # Without the articles that trained the model, those that are left stand for the stratum's others.
            of_row += total * (tagged.sizes[members & ~trained].sum() / total.sum() if trained[members].any() else 1)
    everything = [drawn for populations in found.values() for own in populations.values() for drawn in own]
    cautions = [*_lapses(beginnings, files), *_progress(everything, labelled)]
    if not trained.any() and any(drawn.design.unseen for drawn in everything):
        cautions.append("The sample passed over articles that had trained another model; its own stand for them too.")
    each = {drawn.design.each for drawn in everything}
    return Weights(of_row=of_row, covered=covered, drawn_by=tuple(strata.values), each=each, cautions=cautions)


def weigh_sentences(tagged: Tagged, labelled: np.ndarray, strata: Groups) -> Weights:
    """For single sentences that someone else drew, with equal chances within each stratum."""
    unseen = ~tagged.articles["trained"].to_numpy()[tagged.article]
    used, own = labelled & unseen[tagged.excerpt.index], strata.of_sentence[tagged.excerpt.index]
    totals, counts = np.bincount(strata.of_sentence, unseen), np.bincount(own[used], minlength=len(strata))
    covered = ~np.isin(np.arange(len(tagged.articles)), tagged.article[counts[strata.of_sentence] == 0])
    of_row = used * (totals / counts.clip(1))[own]
    return Weights(of_row=of_row, covered=covered, drawn_by=tuple(strata.values), each=set(), cautions=[])


def later_articles(tagged: Tagged, files: Sequence[CheckedFile], groups: Groups) -> np.ndarray:
    """Which articles came after those that the files were drawn from, in an archive that has grown at its end."""
    strata, found = _populations(tagged, files, np.zeros(len(tagged.excerpt), dtype=bool), groups)
    of_article, is_later = strata.of_sentence[tagged.firsts], np.ones(len(tagged.articles), dtype=bool)
    for stratum, populations in found.items():
        earlier = np.flatnonzero(of_article == stratum)[: sum(one.articles for one in populations)]
        is_later[earlier] = False
        drawn = [one.article for own in populations.values() for one in own]
        if is_later[drawn].any() or not _are_these(populations, tagged.articles["key"][earlier]):
            raise UserError(
                f"{tagged.name} does not begin with the articles that {_names(files)} stands for. Tag the new articles "
                "alone, draw the second sample from that file, and give both samples to shares with the whole archive."
            )
    if not is_later.any():
        raise UserError(f"{_names(files)} already stands for every article of {tagged.name}. Leave out --after.")
    return is_later


def _populations(
    tagged: Tagged, files: Sequence[CheckedFile], done: np.ndarray, groups: Groups
) -> tuple[Groups, dict[int, dict[_Population, list[_Drawn]]]]:
    """The strata that all the files have in common, and for each of them what was drawn from which population."""
    common = groups.by([name for name in groups.values if all(name in (file.drawn_by or ()) for file in files)])
    places, owners = places_in(tagged), tagged.excerpt["article"].to_numpy()
    found: dict[int, dict[_Population, list[_Drawn]]] = {}
    for file in files:
        by = tuple(sorted(file.drawn_by or ()))
        strata = groups.by(by).of_sentence[tagged.firsts]
        articles = owners[[min(places[article.key].values()) for article in file.articles]]
        for at, own, design in zip(articles, file.articles, designs_of(file, tagged, articles, strata), strict=True):
            rows = [row for number, row in places[own.key].items() if not design.drawn or number in design.drawn]
            population = _Population(by, strata[at], design.articles, design.digest)
            listed = found.setdefault(common.of_sentence[tagged.firsts[at]], {}).setdefault(population, [])
            listed.append(_Drawn(at, own.id, rows, bool(done[rows].all()), design))
    return common, found


def _are_these(populations: Collection[_Population], keys: Collection[str]) -> bool:
    digests = [one.digest for one in populations]
    is_as_large = sum(one.articles for one in populations) == len(keys)
    return is_as_large and (not all(digests) or sum_of_digests(digests) == digest_of(keys))


def _check_population(
    populations: dict[_Population, list[_Drawn]],
    tagged: Tagged,
    members: np.ndarray,
    stratum: str,
    files: Sequence[CheckedFile],
) -> None:
    then, now, names = sum(one.articles for one in populations), members.sum(), _names(files)
    drawn = [{one.article for one in own} for own in populations.values()]
    if len(populations) > 1 and (then > now or len(set().union(*drawn)) < sum(map(len, drawn))):
        raise UserError(
            f"{names} were drawn with different --by, or from archives that overlap, so they cannot be weighted "
            "together. Give the sample that was drawn from the whole archive."
        )
    sizes = f"{names} stands for {then:,} articles ({stratum}), and {tagged.name} has {now:,}."
    if then < now:
        after = " ".join(f"--after {file.name}" for file in files)
        raise UserError(
            f"{sizes} A sample says nothing of articles that came later. Sample those too, with: discourse-hf sample "
            f"{tagged.name} {after} --sentences N --output F, and then give every file with --checked."
        )
    if not _are_these(populations, tagged.articles["key"][members]):
        raise UserError(
            f"{sizes} They are not the same articles. Give the whole tagged file that the sample was drawn from, and "
            "take a part of it with --by."
        )


def _beginnings(articles: list[_Drawn]) -> Iterator[_Beginning]:
    """Of each draw from one population. Only a beginning of a draw is a random sample, so the one is taken that the
    fewest articles contradict."""

    def draw(drawn: _Drawn) -> tuple[int, int]:
        return drawn.design.seed, drawn.design.each

    # An article may stand in several files. The last of a sample may give fewer sentences than it does in a larger one.
    ranked = sorted(articles, key=lambda drawn: (draw(drawn), drawn.design.turn, drawn.is_finished, len(drawn.rows)))
    for (seed, _), entries in groupby(ranked, draw):
        listed = list({drawn.article: drawn for drawn in entries}.values())
        finished, others = ([one for one in listed if one.is_finished == state] for state in (True, False))
        if seed == UNKNOWN_SEED or not finished:
            yield _Beginning(finished, len(others) if finished else 0, [], others)
            continue
        skipped = [0, *(max(drawn.design.turn - place, 0) for place, drawn in enumerate(finished))]
        count = min(range(len(finished), -1, -1), key=lambda count: skipped[count] - count)
        passed = [one for one in others if one.design.turn < finished[-1].design.turn]
        yield _Beginning(finished[:count], skipped[count], finished[count:], passed)


def _averaged(beginnings: Sequence[_Beginning], tagged: Tagged) -> np.ndarray:
    """The weights of several draws from one population, each in proportion to its number of articles."""
    weights, total = np.zeros(len(tagged.excerpt)), sum(len(beginning.used) for beginning in beginnings)
    for used in (beginning.used for beginning in beginnings):
        for drawn in used:
            last, length = used[-1].design, tagged.sizes[drawn.article]
            # The articles that were skipped leave their weight to the others.
            part = (last.turn + 1) / total
            weights[drawn.rows] += part * sentence_weight(last.reach, length, last.each, len(drawn.rows))
    return weights


def _lapses(beginnings: Sequence[_Beginning], files: Sequence[CheckedFile]) -> Iterator[str]:
    """A coder who passes over many articles chooses the sample, in one stratum or in all together."""
    for some in (*([beginning] for beginning in beginnings), beginnings):
        used, skipped = sum(len(one.used) for one in some), sum(one.skipped for one in some)
        strays, unfinished = [d for one in some for d in one.strays], [d for one in some for d in one.unfinished]
        if skipped + len(strays) > 2 + used / 20:
            first = f"Finish {_ids(unfinished)}" if unfinished else "Restore the rows that were deleted"
            raise UserError(
                f"{_names(files)}: the finished articles are not a beginning of the draw, as far as can be told, so "
                f"they are no random sample. Was the file sorted before it was checked? {first}."
            )
    if skipped:
        yield f"Some articles of the sample were skipped ({skipped:,}), and the finished ones stand for them."
    if strays:
        yield f"Articles that were checked ahead of their turn do not correct the shares yet: {_ids(strays)}."


def _progress(everything: Sequence[_Drawn], labelled: np.ndarray) -> Iterator[str]:
    finished, listed = {one.article for one in everything if one.is_finished}, {one.article: one for one in everything}
    unfinished = [one for article, one in listed.items() if article not in finished]
    if partly := [one for one in unfinished if labelled[one.rows].any()]:
        yield f"Partly checked articles do not correct the shares ({len(partly):,}): {_ids(partly)}."
    if untouched := len(unfinished) - len(partly):
        yield f"Articles of the sample that are not checked yet: {untouched:,} of {len(listed):,}."
    if chosen := np.delete(labelled, [row for one in everything for row in one.rows]).sum():
        yield f"Labels on sentences that were not drawn do not correct the shares ({chosen:,})."


def _ids(articles: Sequence[_Drawn]) -> str:
    more = f" and {len(articles) - _MOST_NAMED:,} more" if articles[_MOST_NAMED:] else ""
    return ", ".join(repr(article.id) for article in articles[:_MOST_NAMED]) + more


def _names(files: Sequence[CheckedFile]) -> str:
    return " and ".join(file.name for file in files)
