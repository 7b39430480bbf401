"""What the report on training runs tells its reader."""

import pytest

from discourse_hf.evaluation.runs import gather
from discourse_hf.reports.pages import render_page

from ..evaluation.test_report import made_up_run


@pytest.mark.slow
def test_baselines_and_confusions_are_named_and_metrics_may_be_missing(visit, tmp_path):
    folders = [tmp_path / "whole", tmp_path / "copied"]
    for folder in folders:
        made_up_run(folder, 0.6, documents=12)
    (tmp_path / "copied/metrics.json").unlink()
    content = gather(folders, "validation")
    (path := tmp_path / "report.html").write_text(render_page(content | {"agreement": None}), "utf-8")
    page = visit(path)
    assert page.locator("#baselines tr").last.inner_text().split("\t") == ["baseline: TF-IDF", "41.2", "30.7"]
    assert "copied has no metrics.json" in page.inner_text(".caution")
    largest = content["runs"][0]["largest_confusions"][0]
    expected = f"{largest['gold']} was taken for {largest['predicted']} in {largest['count']} of its sentences"
    assert page.locator(".confusions li").first.inner_text().startswith(expected)
