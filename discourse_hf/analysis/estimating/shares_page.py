"""This module renders the findings as one self-contained HTML page. Every number in a chart is also in a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import isnan

import numpy as np
import pandas as pd

from ...reports import charts
from ...reports.pages import render
from ...results.meanings import built_in_meanings
from ..groups import MISSING, Groups, column_in_words, find_groups, split_period
from ..outputs import rows_of
from .findings import Findings, shares_table
from .study import GroupShares, Study
from .wording import cautions_for

_MAX_GROUPS, _MAX_ROWS = 30, 5000


@dataclass(frozen=True, kw_only=True)
class _Listing:
    """The first `rows` of a table that has `total` of them."""

    header: list[str]
    rows: list[list[object]]
    total: int


@dataclass(frozen=True, kw_only=True)
class _Differences(_Listing):
    """A table of differences, with a verdict for each row on whether its interval excludes 0."""

    verdicts: list[str]
    with_interval: int
    excluding_zero: int


@dataclass(kw_only=True)
class _Section:
    """A chart for each label, with the same numbers as a table."""

    heading: str
    note: str
    figures: list[charts.Chart] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    table: _Listing | None = None


def report_page(findings: Findings) -> str:
    """Return the report's HTML."""
    page = _Page(findings)
    names = list(findings.groups.values)
    periods = [name for name in names if split_period(name)[1] and not name.startswith("sentence:")]
    others = [name for name in names if name not in periods]
    sections = [page.over_time(periods[0], others)] if periods else []
    sections += [page.by_group(others, pooled=bool(periods))]
    if findings.study.tagged.sizes.max() > 1:
        sections.append(page.by_position())
    accuracy = findings.reliability.by_group
    return render(
        "shares",
        findings=findings,
        tagged=findings.study.tagged,
        units=page.units,
        left_out=page.left_out,
        meanings=page.meanings,
        level=page.level,
        method=findings.method(page.further),
        sections=sections,
        table=page.listing(findings.table),
        accuracy=None if accuracy is None else page.listing(_kappa_as_text(accuracy)),
        differences=None if findings.differences is None else page.differences(findings.differences),
    )


def _label_meanings(study: Study) -> dict[str, str]:
    """Return the meaning of each label, merged ones included, or "" where it is not known."""
    meanings: dict[str, str] = {}
    for head in (tags.head for tags in study.tagged.tags):
        meanings |= dict.fromkeys(head.labels, "") | built_in_meanings(head.labels, head.name)
    meanings |= {label: text for label, text in study.labeller.meanings.items() if label in meanings and text}
    for name, labels in study.outcomes.merged.items():
        parts = (f"{_words(label)} ({meanings[label]})" if meanings.get(label) else _words(label) for label in labels)
        meanings[name] = " or ".join(parts)
    return meanings


class _Page:
    """The builder of the page's sections.

    `further` collects the shares that the sections show in addition to those of the main table.
    """

    def __init__(self, findings: Findings) -> None:
        self.findings, self.study = findings, findings.study
        self.level = f"{100 * self.study.confidence:g}%"
        self.units = f"{self.study.tagged.unit}s"
        self.left_out = " or ".join(map(_words, self.study.outcomes.without))
        self.axis = f"% of {self.units}" + (f", without those labelled {self.left_out}" if self.left_out else "")
        self.further: list[GroupShares] = []
        known = _label_meanings(self.study)
        # A crossed label has a part from each head.
        self._parts = {label: [label] if label in known else label.split(" & ") for label in self.study.outcomes.labels}
        shown = [part for parts in self._parts.values() for part in parts]
        self.meanings = {label: known.get(label, "") for label in (*shown, *self.study.outcomes.without)}

    def listing(self, table: pd.DataFrame) -> _Listing:
        """Return the first rows of a table, under headings in words."""
        header, *rows = rows_of(table.head(_MAX_ROWS))
        words = {name: column_in_words(name) for name in self.findings.groups.values} | {"sentences": self.units}
        return _Listing(header=[words.get(name, name) for name in map(str, header)], rows=rows, total=len(table))

    def differences(self, table: pd.DataFrame) -> _Differences:
        """Return the differences, beginning with those whose interval excludes 0."""
        has_interval = table["low"].notna().to_numpy()
        excludes_zero = ((table["low"] > 0) | (table["high"] < 0)).to_numpy()
        verdicts = np.select([excludes_zero, has_interval], ["excludes 0", "includes 0"], "none")
        order = np.argsort(~excludes_zero, kind="stable")
        return _Differences(
            **vars(self.listing(table.iloc[order])),
            verdicts=verdicts[order].tolist(),
            with_interval=int(has_interval.sum()),
            excluding_zero=int(excludes_zero.sum()),
        )

    def over_time(self, period: str, others: list[str]) -> _Section:
        """Chart the largest groups of the `others` columns as lines over the column `period`."""
        groups = self.findings.groups.by([*others, period])
        lines: dict[str, dict[str, GroupShares]] = {}
        for result in self.study.estimate(groups):
            *line, name = groups.values.iloc[result.group]
            if name != MISSING:
                lines.setdefault(", ".join(line) or "all articles", {})[name] = result
        largest = sorted(lines, key=lambda line: -sum(result.articles for result in lines[line].values()))
        shown = {line: results for line, results in lines.items() if line in largest[: len(charts.COLOURS)]}

        def points(label: int) -> dict[str, list[charts.Point]]:
            return {line: _points(results.items(), label) for line, results in shown.items()}

        note = f"These are the {len(shown)} largest of {len(lines):,} groups." if len(shown) < len(lines) else ""
        results = [result for line in shown.values() for result in line.values()]
        section = self._section("Over time", note, groups, results)
        section.figures = self._charts(charts.shares_over_time, "over time", points) if results else []
        return section

    def by_group(self, names: list[str], *, pooled: bool) -> _Section:
        """Chart the shares in the largest groups of the columns `names`.

        `pooled` adds a note that all periods are taken together, for a main table that is divided by period.
        """
        groups = self.findings.groups.by(names)
        largest = sorted(self.study.estimate(groups), key=lambda result: -result.articles)[:_MAX_GROUPS]
        results = sorted(largest, key=lambda result: result.group)
        named = [(groups.name(result.group), result) for result in results]
        note = "All periods are taken together. " if pooled else ""
        note += f"These are the {len(named)} largest of {len(groups):,} groups." if len(named) < len(groups) else ""
        subject = f"by {' and '.join(map(column_in_words, names))}" if names else "in all articles"
        section = self._section("By group", note, groups, results)
        section.figures = self._charts(charts.shares_by_group, subject, lambda label: _points(named, label))
        return section

    def by_position(self) -> _Section:
        """Chart the shares in each fifth of an article."""
        groups = find_groups(self.study.tagged, ["sentence:fifth"])
        results = list(self.study.estimate(groups))
        named = [(groups.name(result.group).split()[0], result) for result in results]
        section = self._section("By position in the article", "All groups are taken together.", groups, results)
        section.figures = self._charts(charts.shares_by_position, "by position", lambda label: _points(named, label))
        return section

    def _charts(
        self, draw: Callable[..., charts.Chart], subject: str, points: Callable[[int], object]
    ) -> list[charts.Chart]:
        """Draw a chart for each label. It says what the label means, since a saved chart stands alone."""
        drawn = []
        for index, label in enumerate(self.study.outcomes.labels):
            meaning = "; and ".join(filter(None, map(self.meanings.get, self._parts[label])))
            subtitle = f"The label means: {meaning}." if meaning else ""
            drawn.append(draw(f"{_words(label)}, {subject}", points(index), self.level, self.axis, subtitle=subtitle))
        return drawn

    def _section(self, heading: str, note: str, groups: Groups, results: Sequence[GroupShares]) -> _Section:
        """Return a section with its table, and with its own cautions if its groups are not the main table's."""
        section = _Section(heading=heading, note=note)
        if results:
            table = shares_table(self.study, groups, results)
            section.table = self.listing(table.rename(columns={"sentence:fifth": column_in_words("sentence:fifth")}))
        if {*groups.values} != {*self.findings.groups.values}:
            self.further += results
            said = self.findings.cautions
            section.cautions = [one for one in cautions_for(self.study, groups, results) if one not in said]
        return section


def _kappa_as_text(accuracy: pd.DataFrame) -> pd.DataFrame:
    """Prepare the accuracy of each group for a listing, which shows every fraction as a percentage."""
    kappas = ["n/a" if pd.isna(kappa) else f"{kappa:z.2f}" for kappa in accuracy["kappa"]]
    headings = {"micro_f1": "micro F1", "macro_f1": "macro F1", "kappa": "Cohen's kappa"}
    return accuracy.assign(kappa=kappas).rename(columns=headings)


def _words(label: str) -> str:
    return label.replace("_", " ")


def _points(results: Iterable[tuple[str, GroupShares]], label: int) -> list[charts.Point]:
    """Return one label's share in each named group that has one."""
    return [
        charts.Point(
            name, one.best.share[label], one.best.low[label], one.best.high[label], bool(one.corrected), one.articles
        )
        for name, one in results
        if not isnan(one.best.share[label])
    ]
