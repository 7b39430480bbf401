import pytest

from discourse_hf import show
from discourse_hf.models.task import describe_labels
from discourse_hf.reading.entries import Entry
from discourse_hf.reading.pair_entries import PairEntry
from discourse_hf.reports.tagged_page import PageExport
from discourse_hf.results.table import Layout

from .test_coding_layout import HEBREW, left_edge

HEADS = [
    {"name": "role", "labels": ["event", "evaluation"], "type": "multiclass"},
    {"name": "speech", "labels": ["own", "quoted"], "type": "multiclass", "meanings": {"quoted": "<b>a source's"}},
    {"name": "kinds", "labels": ["figure", "story"], "type": "multilabel", "thresholds": [0.5, 0.5]},
]
# Each sentence with the probabilities of evaluation, quoted and figure.
ARTICLES = {
    "The bridge": [("It fell.", 0.1, 0.1, 0.9), ("Shame!", 0.796, 0.9, 0.1), ("The Bridge\nwas old.", 0.8, 0.2, 0.1)],
    "A vote": [("It’s unwise.", 0.95, 0.6, 0.1), ("They met.", 0.3, 0.9, 0.1)],
}


def write(path, layout, labelled):
    export = PageExport(layout)
    path.write_text(export.header() + "".join(export.item(*one) for one in labelled) + export.footer(), "utf-8")
    return path


def sentence(text, evaluation, quoted, figure):
    scores = [[1 - evaluation, evaluation], [1 - quoted, quoted], [figure, 0.0]]
    role, speech, kinds = map(describe_labels, scores, HEADS)
    return {"text": text, "start": 1, "end": 2, **role, "tasks": {"speech": speech, "kinds": kinds}}


@pytest.fixture
def page(visit, tmp_path):
    labelled = [
        (Entry(id=f"bridge-{at}", headline=headline, kept={"desk": "bridges"}), [sentence(*row) for row in rows])
        for at, (headline, rows) in enumerate(ARTICLES.items())
    ]
    return visit(write(tmp_path / "roles.html", Layout(HEADS, ["desk"]), labelled))


def lit(page):
    """The first word of each sentence that is neither hidden nor greyed out."""
    return page.locator("article p > span:visible").evaluate_all(
        """spans => spans.filter(span => getComputedStyle(span).opacity === "1")
            .map(span => span.querySelector(".text").textContent.split(" ")[0])"""
    )


def test_hits_are_sentences_with_the_word_and_can_stand_alone(page):
    page.fill("#search", "bridge was")
    assert lit(page) == ["The"]
    page.fill("#search", "bridge")
    assert (lit(page), page.text_content("#summary")) == (["The"], "1 of 5 sentences, 1 of 2 articles")
    assert page.locator(".s:visible").count() == 3
    page.check("#alone")
    assert (page.locator(".s:visible").count(), page.is_visible("body > p")) == (1, True)
    page.fill("#search", "it's")
    assert lit(page) == ["It’s"]
    page.fill("#search", "")
    page.fill("#title", "vote")
    assert lit(page) == ["It’s", "They"]


def test_the_confidence_is_a_true_lower_bound(page):
    page.fill("#confidence", "80")
    assert lit(page) == ["It", "The", "It’s"]
    assert "Shame!evaluation 79%" in page.text_content("main")


def test_the_controls_and_the_text_agree_after_back(page, tmp_path):
    page.get_by_role("checkbox", name="event").uncheck()
    page.fill("#confidence", "80")
    (other := tmp_path / "other.html").write_text("elsewhere")
    page.goto(other.as_uri())
    page.go_back()
    page.wait_for_selector("text=2 of 5 sentences")
    assert (page.input_value("#confidence"), lit(page)) == ("80", ["The", "It’s"])


def test_every_head_has_a_legend_counts_and_a_filter(page):
    def counts():
        return [" ".join(text.split()) for text in page.locator(".legend label").all_text_contents()]

    assert counts() == ["event 2", "evaluation 3", "own 2", "quoted 3", "figure 1", "story 0", "(no label) 4"]
    assert page.text_content("dd") == "<b>a source's"
    page.click("[aria-label=role] >> text=Untick all")
    page.get_by_role("checkbox", name="evaluation").check()
    page.click("header summary:has-text('speech')")
    page.get_by_role("checkbox", name="own").uncheck()
    assert page.text_content("header summary") == "speech (1 of 2)"
    assert (lit(page), counts()[:4]) == (["Shame!", "It’s"], ["event 1", "evaluation 2", "own 1", "quoted 2"])
    page.fill("#confidence", "70")
    assert lit(page) == ["Shame!"]


def page_of(visit, tmp_path, texts):
    labelled = [(Entry(id="a"), [sentence(text, 0.1, 0.1, 0.1) for text in texts])]
    return visit(write(tmp_path / "texts.html", Layout(HEADS), labelled))


def test_a_search_finds_whole_words_whatever_their_accents_and_marks_them(visit, tmp_path):
    texts = [
        "Reuters saw the EU's élite.",
        "Die Straße in Łódź, E\u0301lite <b>eu</b>.",
        "欧盟EU发布了新规。",
        "قَالَ الرئيس إن C++ صعبة.",
        "Elections, (re-elect).",
        "कम काम की बात.",
    ]
    page = page_of(visit, tmp_path, texts)
    for query, marked in {
        "EU": ["EU", "eu", "EU"],
        "elite": ["élite", "E\u0301lite"],
        "strasse  in lodz": ["Straße in Łódź"],
        "发布": ["发布"],
        "قال": ["قَالَ"],
        "c++": ["C++"],
        "elect": ["elect"],
        "elect*": ["Elections", "elect"],
        "(re": ["(re"],
        "काम": ["काम"],
        "Reut": [],
        "": [],
    }.items():
        page.fill("#search", query)
        assert page.locator("mark").all_text_contents() == marked
        assert len(lit(page)) == (min(len(marked), 1) if query == "elect*" else len(marked) if query else len(texts))
        assert page.locator(".text").all_text_contents() == texts


def test_filters_survive_a_reload_and_leave_room_for_the_text(page, visit, tmp_path):
    page.fill("#search", "the")
    page.check("#alone")
    page.click("header summary:has-text('speech')")
    page.get_by_role("checkbox", name="quoted").uncheck()
    page.reload()
    assert (page.input_value("#search"), page.is_checked("#alone"), lit(page)) == ("the", True, ["The"])
    assert page.text_content("header summary") == "speech (1 of 2)"
    heads = [HEADS[0] | {"name": name, "labels": [f"long_label_{n}" for n in range(9)]} for name in ("a", "b", "c")]
    page = visit(write(tmp_path / "heads.html", Layout(heads), []))
    assert page.locator("header").bounding_box()["height"] < 0.18 * 680


@pytest.mark.parametrize(
    ("head", "given", "shown"),
    [
        (HEADS[0], [{"label": "event"}, {"label": None}], ["event 1", "evaluation 0", "(unlabelled) 1"]),
        (
            HEADS[2],
            [{"labels": ["story"]}, {"labels": None}, {"labels": []}],
            ["figure 0", "story 1", "(no label) 1", "(unlabelled) 1"],
        ),
    ],
)
def test_labels_without_scores_and_sentences_without_labels(visit, tmp_path, head, given, shown):
    sentences = [{"text": f"S{at} stands here.", "start": 1, "end": 2, **said} for at, said in enumerate(given)]
    page = visit(write(tmp_path / "roles.html", Layout([head], has_scores=False), [(Entry(id="a"), sentences)]))
    assert [" ".join(text.split()) for text in page.locator(".legend label").all_text_contents()] == shown
    assert (len(lit(page)), page.is_visible("#confidence"), "%" in page.inner_text("body")) == (
        len(given),
        False,
        False,
    )
    page.click("text=Untick all")
    page.get_by_role("checkbox", name="unlabelled").check()
    assert lit(page) == ["S1"]
    notebook = show([sentences]).html
    assert ("(unlabelled)" in notebook, "%<" in notebook, "hsl(" in notebook) == (True, False, True)


def test_right_to_left_text_is_in_order(visit, tmp_path):
    (notebook := tmp_path / "notebook.html").write_text(show([[sentence(HEBREW, 0.1, 0.1, 0.1)]]).html, "utf-8-sig")
    for text in (page_of(visit, tmp_path, [HEBREW]).locator(".text"), visit(notebook).locator("span")):
        assert left_edge(text, "Google") > left_edge(text, "Wiz") > left_edge(text, "דולר")


def test_links_have_a_direction_a_meaning_and_a_weight(visit, tmp_path):
    head = {"name": "links", "labels": ["temporal", "entity", "none"], "type": "relation"}
    head["subsenses"] = ["temporal.asynchronous", "temporal.asynchronous.succession"]
    texts = ["One a.", "Two b.", "Three c.", "Four d."]
    said = [
        ([0.1, 0.1, 0.8], "none"),
        ([0.9, 0.05, 0.05], head["subsenses"][0]),
        ([0.4, 0.3, 0.3], head["subsenses"][1]),
    ]
    labelled = [
        (
            PairEntry(
                id="a", arg1=texts[at], arg2=texts[at + 1], opens=at == 0, closes=at == 2, crosses_paragraphs=at == 1
            ),
            describe_labels(scores, head) | {"sense": sense},
        )
        for at, (scores, sense) in enumerate(said)
    ]
    page = visit(write(tmp_path / "relations.html", Layout([head]), labelled))
    assert page.text_content("#summary") == "2 of 2 relations, 1 of 1 articles"
    assert page.locator(".s small").all_text_contents() == [
        "none 80%",
        "temporal 90% · asynchronous: one sentence's event happens before the other's",
        "temporal 40% (unsure) · asynchronous.succession: the event below happens first",
    ]
    none, firm, weak = page.locator(".s small").evaluate_all(
        """links => links.map(link => getComputedStyle(link, "::before"))
            .map(line => [line.content !== "none", parseFloat(line.borderLeftWidth), line.borderLeftStyle])"""
    )
    assert (none[0], firm[0], firm[1] > weak[1], firm[2], weak[2]) == (False, True, True, "solid", "dotted")
    boxes, links = ([one.bounding_box() for one in page.locator(path).all()] for path in (".text", ".s small"))
    for above, link, below in zip(boxes[:-1], links, boxes[1:], strict=True):
        edges = (above["y"] + above["height"], below["y"])
        assert (link["y"], link["y"] + link["height"]) == pytest.approx(edges, abs=2)
    page.get_by_role("checkbox", name="none").uncheck()
    assert lit(page) == ["Two", "Three", "Four"]
    page.click("text=Tick all")
    page.fill("#search", "two")
    assert lit(page) == ["One", "Two", "Three"]


@pytest.mark.slow
def test_the_search_works_and_survives_a_reload_in_firefox(firefox, tmp_path):
    labelled = [(Entry(id="a"), [sentence(text, 0.1, 0.1, 0.1) for text in ("Reuters said so.", "The ÉU did.")])]
    firefox.navigate(write(tmp_path / "roles.html", Layout(HEADS), labelled).as_uri())
    firefox.find_element("id", "search").send_keys("eu")
    firefox.refresh()
    assert [mark.text for mark in firefox.find_elements("css selector", "mark")] == ["ÉU"]
    assert firefox.find_element("id", "summary").text.startswith("1 of 2 sentences")
