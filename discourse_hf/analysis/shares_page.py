"""The findings as one HTML page that needs no other file."""

from typing import Any

from .._runtime.terminal import printable
from ..reports import charts
from ..reports.pages import render
from .findings import Findings, method_paragraph
from .groups import MISSING, split_period
from .outputs import rows_of
from .study import Study

_MOST_GROUPS, _MOST_ROWS, _PARTS = 30, 5000, ("first", "second", "third", "fourth", "last")


def report_page(findings: Findings) -> str:
    study = findings.study
    names = list(study.groups.values)
    period = next((name for name in names if split_period(name)[1]), None)
    others = [name for name in names if not split_period(name)[1]]
    return render(
        "shares",
        findings=findings,
        tagged=study.tagged,
        level=f"{100 * study.confidence:g}%",
        method=method_paragraph(findings),
        table=rows_of(findings.table.head(_MOST_ROWS)),
        differences=None if findings.differences is None else rows_of(findings.differences),
        time=_over_time(study, period, others) if period else None,
        groups=_by_group(study, others),
        position=_by_position(study),
    )


def _over_time(study: Study, period: str, others: list[str]) -> dict[str, Any] | None:
    groups = study.groups.by([*others, period])
    lines: dict[str, list[Any]] = {}
    for result in study.estimate(groups):
        *line, name = groups.values.iloc[result.group]
        if name != MISSING:
            lines.setdefault(", ".join(line) or "all articles", []).append((name, result))
    largest = sorted(lines, key=lambda line: -sum(result.articles for _, result in lines[line]))[: len(charts.COLOURS)]
    shown = {line: points for line, points in lines.items() if line in largest}
    if not shown:
        return None
    return {
        "legend": list(zip(shown, charts.COLOURS, strict=False)),
        "total": len(lines),
        "charts": _for_each_label(study, charts.over_time, list(shown.values())),
    }


def _by_group(study: Study, names: list[str]) -> dict[str, Any]:
    groups = study.groups.by(names)
    largest = sorted(study.estimate(groups), key=lambda result: -result.articles)[:_MOST_GROUPS]
    # A control character would make the whole image invalid.
    points = [(printable(groups.name(one.group)), one) for one in sorted(largest, key=lambda result: result.group)]
    return {"shown": len(points), "total": len(groups), "charts": _for_each_label(study, charts.by_group, points)}


def _by_position(study: Study) -> list[tuple[str, str]]:
    tagged, everything = study.tagged, study.groups.by([])
    parts = ((tagged.number - 0.5) / tagged.sizes()[tagged.article] * len(_PARTS)).clip(0, len(_PARTS) - 1).astype("i1")
    points = [(name, one) for part, name in enumerate(_PARTS) for one in study.estimate(everything, parts == part)]
    return _for_each_label(study, charts.by_position, points)


def _for_each_label(study: Study, draw: Any, points: Any) -> list[tuple[str, str]]:
    return [(label, draw(points, index)) for index, label in enumerate(study.tagged.head.labels)]
