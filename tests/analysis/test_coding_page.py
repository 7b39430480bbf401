import shutil

import pytest

from discourse_hf import sample, to_frame
from discourse_hf.results.checked import read_checked

from .archives import make_archive, read_rows

HOSTILE = '=1</script><img src=x onerror="document.title=1">, "quoted"\nnext é'


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


def open_page(browser, folder, multilabel=False, script=""):
    frame = to_frame(make_archive(3, multilabel=multilabel).articles)
    frame.loc[frame["sentence"] == 1, "text"] = frame["headline"] = HOSTILE
    for name in ("check.html", "empty.csv"):
        sample(frame, 3, output=folder / name)
    page = browser.new_page()
    page.add_init_script(script)
    page.goto((folder / "check.html").as_uri())
    return page


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, folder):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_coding_survives_a_reload_and_saves_the_same_csv(browser, tmp_path):
    page = open_page(browser, tmp_path)
    assert page.text_content("h1") == page.text_content("li span") == HOSTILE
    assert (page.locator("img").count(), "guess" in page.inner_text("body")) == (0, False)
    assert save(page, tmp_path).read_bytes() == (tmp_path / "empty.csv").read_bytes()
    press(page, "1 2 2 ArrowUp Backspace")
    page.reload()
    assert page.text_content("#progress").startswith("2 of")
    press(page, "3 ArrowRight")
    page.click("button.label >> nth=1")
    rows, empty = read_rows(save(page, tmp_path)), read_rows(tmp_path / "empty.csv")
    assert [row | {"checked_label": ""} for row in rows] == empty
    first, second = read_checked(tmp_path / "check.csv").documents()
    assert first["labels"][:3] == [["main_event"], ["current_context"], ["evaluation"]]
    assert (second["labels"][:2], second["sentences"][0]) == ([["current_context"], None], HOSTILE)
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#clear")
    page.reload()
    assert page.text_content("#progress").startswith("0 of")


def test_several_labels_or_none(browser, tmp_path):
    page = open_page(browser, tmp_path, multilabel=True)
    press(page, "3 2 1 2 Enter Enter")
    page.reload()
    (document,) = read_checked(save(page, tmp_path)).documents()
    assert document["labels"][:3] == [["main_event", "evaluation"], [], None]


def test_a_browser_that_keeps_nothing_is_noticed(browser, tmp_path):
    page = open_page(browser, tmp_path, script="Storage.prototype.setItem = () => { throw new Error('full'); };")
    press(page, "1")
    assert page.is_visible("#warning")
    assert read_rows(save(page, tmp_path))[0]["checked_label"] == "main_event"
