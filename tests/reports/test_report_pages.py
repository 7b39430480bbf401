"""The reports on shares and on training runs, and their charts."""

import base64
import re
from math import nan

import pytest
from defusedxml.ElementTree import fromstring

from discourse_hf import sample, shares, to_frame
from discourse_hf.evaluation.runs import gather
from discourse_hf.reports import charts
from discourse_hf.reports.pages import render_page
from discourse_hf.results.run_files import read_result, write_result

from ..analysis.archives import make_archive
from ..evaluation.test_report import made_up_run


def texts_in(svg):
    return [node.text for node in fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def highest_tick(texts):
    return max(float(text) for text in texts if re.fullmatch(r"\d{1,3}(\.\d+)?", text))


@pytest.fixture(scope="module")
def shares_page(tmp_path_factory):
    """One article, all of it main events, is a group by itself."""
    archive, path = make_archive(90), tmp_path_factory.mktemp("shares") / "shares.html"
    frame = to_frame(archive.articles)
    frame.loc[frame["id"] == "a1", ["outlet", "label"]] = "Tiny", "main_event"
    checked = archive.coded(sample(frame, sentences=250))
    shares(frame, by="outlet,date:year", checked=checked, model="lab/roles", output=path)
    return path


@pytest.mark.slow
def test_each_chart_saves_with_its_title_and_legend_and_keeps_its_scale(visit, shares_page):
    page = visit(shares_page)
    assert page.locator("figure a[download]").count() == page.locator("img").count() == 9
    assert page.locator("img").evaluate_all("images => images.every(image => image.naturalWidth)")
    for title, legend in (("main event, over time", {"Herald", "Post"}), ("main event, by outlet", {"95% interval"})):
        with page.expect_download() as download:
            page.click(f"img[alt='{title}'] + figcaption a")
        texts = texts_in(download.value.path().read_bytes())
        assert download.value.suggested_filename == f"{title.replace(',', '').replace(' ', '-')}.svg"
        assert {title, *legend, "corrected by a checked sample", "goes off the scale"} <= {*texts}
        assert highest_tick(texts) <= 70


def test_the_method_can_be_pasted_as_it_is(visit, shares_page):
    page = visit(shares_page)
    method, micro = page.text_content("#method"), page.text_content("table:has-text('micro F1') td >> nth=3")
    assert ("lab/roles" in method, "250 sentences" in method, micro in method) == (True, True, True)
    assert not re.search(r"\b0 articles|-0\.0+\b|Add which", page.text_content("body"))


def texts_of(chart_address):
    return texts_in(base64.b64decode(chart_address.partition(",")[2]))


@pytest.mark.slow
def test_differences_come_first_and_charts_say_what_they_count(visit, tmp_path):
    archive, path = make_archive(90), tmp_path / "shares.html"
    frame = to_frame(archive.articles)
    checked = archive.coded(sample(frame, sentences=300, by="outlet"))
    options = {"by": "outlet,sentence:half", "compare": "outlet", "without": "current_context"}
    differences = shares(frame, checked=checked, output=path, **options).attrs["differences"]
    page = visit(path)
    assert page.text_content("h2") == "Differences"
    clear = [row for row in differences if row["low"] > 0 or row["high"] < 0]
    assert page.locator("tr.marked:has-text('excludes 0')").count() == len(clear) > 0
    assert "an opinion or a reaction" in page.inner_text("#labels")
    assert "sentence:" not in " ".join(page.locator("th").all_text_contents())
    for image in page.locator("img").all():
        assert "without those labelled current context" in " ".join(texts_of(image.get_attribute("src")))
    chart = " ".join(texts_of(page.get_attribute("img", "src")))
    assert "main event, by outlet and half of the article" in chart
    assert "the event that the article is about" in chart


@pytest.mark.parametrize("length", [1, 3, 30])
def test_long_names_stay_distinct_in_a_chart(length):
    names = [f"{'The Daily Courier ' * length}{town}{' weekend edition' * length}" for town in ("Leeds", "York")]
    points = [charts.Point(name, 0.2, 0.1, 0.3, True, 50) for name in names]
    lines = {name: [points[0]._replace(name="2020")] for name in names}
    for chart in (charts.shares_by_group("title", points, "95%"), charts.shares_over_time("title", lines, "95%")):
        text = " ".join(texts_of(chart.address))
        assert "Leeds" in text
        assert "York" in text
        assert len(text) < 500


@pytest.mark.parametrize(
    ("last", "least", "most"),
    [((1.0, nan, nan, False, 1), 20, 30), ((0.2, 0.0, 1.0, True, 50), 20, 35), ((0.9, nan, nan, False, 50), 80, 100)],
)
def test_only_the_share_of_a_real_group_stretches_an_axis(last, least, most):
    points = [charts.Point(f"$a$\x00<{n}", 0.2, 0.17, 0.23, True, 50) for n in range(3)] + [charts.Point("z", *last)]
    address = charts.shares_by_group("<b> $5 or $6", points, "95%").address
    texts = texts_in(base64.b64decode(address.partition(",")[2]))
    assert (least <= highest_tick(texts) <= most, "<b> $5 or $6" in texts) == (True, True)
    assert ("goes off the scale" in texts) == (most < 100)


def test_the_training_report_says_what_its_figures_mean_and_rest_on(visit, tmp_path):
    for name, accuracy in (("weak", 0.55), ("strong", 0.8)):
        made_up_run(tmp_path / name, accuracy, documents=12)
    saved = read_result(file := tmp_path / "weak/predictions.json")
    saved["heads"]["other"]["labels"] = ["<c>", "a"]
    write_result(file, saved)
    content = gather([tmp_path / "weak", tmp_path / "strong"], "validation")
    (path := tmp_path / "report.html").write_text(render_page(content | {"agreement": None}), "utf-8")
    page = visit(path)
    assert page.locator("h2").count() == page.locator("h2 + p").count() == 7
    assert "60 sentences in 12 documents" in page.inner_text("h2 + p")
    cells = page.locator("#scores td:has(small)").all_text_contents()
    figures = [list(map(float, re.findall(r"[\d.]+", cell))) for cell in cells]
    assert (len(figures), all(low < score < high for score, low, high in figures)) == (10, True)
    table = page.locator("table:has-text('main (rows) and other')").first
    assert table.locator("th").all_text_contents() == ["a", "<c>", "a", "$b$", "<c>"]
    assert table.locator("tr >> nth=1 >> td").first.text_content() == ""
