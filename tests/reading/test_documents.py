import gzip
import html
import io
import json
import zipfile

import docx
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.reading import sources
from discourse_hf.reading.documents.html import fragment_text, is_html
from discourse_hf.reading.documents.reader import rtf_paragraphs

from .helpers import BUS, MILL, articles, as_docx, as_rtf, as_zip, read, table

TEXT = f"{MILL[0]}\n{MILL[1][0]} {MILL[1][1]}\n{MILL[1][2]}"
BODY = f"<p>{MILL[1][0]}\n {MILL[1][1]}</p><p>Flour <b>go</b>es on sale.</p>"
PAGE = (
    "<!DOCTYPE html><html><head><title>Vale Gazette</title><style>p {}</style><meta name=author content=Farrow></head>"
    f"<body><nav><a href=/>Home</a></nav><article><h1>{MILL[0]}</h1>{BODY}<script>run()</script>"
    "<aside>Read more</aside></article><footer>Contact us</footer></body></html>"
)
FILES = {"a.docx": as_docx(TEXT), "a.rtf": as_rtf(TEXT), "a.html": PAGE}


@pytest.mark.parametrize("name", FILES)
def test_one_article_by_its_name_or_its_content(tmp_path, name):
    assert articles(read(tmp_path, name, FILES[name])) == [MILL]
    assert articles(read(tmp_path, "unnamed", FILES[name])) == [MILL]


@pytest.mark.parametrize("name", ["a.zip", "unnamed"])
def test_an_archive_of_any_formats(tmp_path, name, caplog):
    rows = gzip.compress(table([["title", "text"], [BUS[0], " ".join(BUS[1])]]).encode())
    assert articles(read(tmp_path, name, as_zip({**FILES, "b.csv.gz": rows, "c.png": ""}))) == [MILL] * 3 + [BUS]
    assert "passed over 1 files" in caplog.text


def test_an_archive_is_closed_after_reading(tmp_path):
    assert articles(read(tmp_path, "a.zip", as_zip({"a.txt": TEXT, "b.rtf": FILES["a.rtf"]})))[1] == MILL
    assert str(tmp_path / "a.zip") not in [file.path for file in psutil.Process().open_files()]


def test_what_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match=r"a\.zip: unpacks to 1,000,000 bytes, beyond the limit"):
        read(tmp_path, "a.zip", as_zip({"a.txt": " " * 10**6}))
    for name in ("a.docx", "a.xlsx"):
        assert "beyond the limit" in str(read(tmp_path, name, as_zip({"word/document.xml": " " * 10**6}))[0])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.docx", FILES["a.docx"][:900], "not a whole .docx"),
        ("a.docx", as_zip({"a": "b"}), "not a whole .docx"),
        ("a.rtf", FILES["a.rtf"][:-9], "not a whole RTF"),
        ("a.html", "<div>" * 3000, "nested beyond the limit"),
        ("a.html", "<title>Mill</title><div id=app></div><script>load()</script>", "the page has no text"),
        ("a.html", f"<article><h2>Mill</h2><p>{' '.join(MILL[1] * 2)}</p></article>" * 2, "several articles (2)"),
    ],
    ids=range(6),
)
def test_a_damaged_document_is_a_bad_record(tmp_path, name, content, message):
    assert message in str(read(tmp_path, name, content)[0])


def test_a_title_style_and_a_table_in_word(tmp_path):
    document = docx.Document()
    document.add_heading("Will it turn?", 0)
    document.add_table(1, 1).cell(0, 0).text = "It will."
    document.save(buffer := io.BytesIO())
    assert articles(read(tmp_path, "a.docx", buffer.getvalue())) == [("Will it turn?", ["It will."])]


def test_a_link_in_rtf_gives_only_its_text():
    link = r'{\field{\*\fldinst{HYPERLINK "https://example.org/a"}}{\fldrslt{\ul the mill}}}'
    assert rtf_paragraphs(r"{\rtf1\ansi See " + link + r" and the caf\'e9.}", "a") == ["See the mill and the café."]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_rtf_with_accents_that_are_not_escaped(tmp_path, encoding):
    assert (
        read(tmp_path, "a.rtf", r"{\rtf1\ansi The café is “open”.}".encode(encoding))[0].text == "The café is “open”."
    )


def test_word_with_a_missing_picture(tmp_path):
    archive = zipfile.ZipFile(io.BytesIO(FILES["a.docx"]))
    parts = {name: archive.read(name) for name in archive.namelist() if name != "word/theme/theme1.xml"}
    assert articles(read(tmp_path, "a.docx", as_zip(parts))) == [MILL]


@given(st.lists(st.text("a é{}\\😀中", max_size=9), min_size=1, max_size=4))
def test_rtf_is_read_back(lines):
    assert rtf_paragraphs(as_rtf("\n".join(lines)), "a") == [*lines, ""]


STORY = [f"The miller spoke about wheel number {n} for a long while, and nobody left." for n in range(8)]
PROSE = "".join(f"<p>{sentence}</p>" for sentence in STORY)
MENU = "<ul class=menu>" + "".join(f"<li><a href=/{n}>Section {n}</a></li>" for n in range(9)) + "</ul>"
TEASER = "<article><h3>Read next</h3><p>Ten loaves that you can bake at the weekend.</p></article>"
PAGES = {
    "unmarked": f"{MENU}<div><h1>Mill</h1>{PROSE}</div>",
    "a table": f"<table><tr><td>{MENU}</td><td><h1>Mill</h1>{PROSE}</td></tr></table>",
    "a form": f"<form>{MENU}<div><h1>Mill</h1>{PROSE}</div></form>",
    "furniture": f"{MENU}<article><p>Local news</p><h1>Mill</h1><p>By Odile Farrow</p><p>1 March 2021</p>"
    "<div><img src=a.jpg><p class=image-caption>The wheel at dawn.</p></div><ul><li><a href=#>Copy link</a></li></ul>"
    + PROSE.replace("</p>", "</p><p>Advertisement</p><p>Also: <a href=/b>The night bus is dropped</a></p>", 1)
    + "<form><p>Get our morning email.</p></form><h2>More</h2><ul><li><a href=/c>Bread is back</a></li></ul></article>",
    "a teaser": f"<main><h1>Mill</h1><div>{PROSE}</div></main><aside>{TEASER}</aside>",
    "a lead": f"<article><h1>Mill</h1><p>{STORY[0]}</p>"
    f"<div itemprop=articleBody>{PROSE.partition('</p>')[2]}</div></article>",
    "two leads": f"<article><h1>Mill</h1><div class=lead>{PROSE.replace(STORY[2], '</div><p>' + STORY[2])}</article>",
    "for subscribers": f"<article><h1>Mill</h1>{PROSE.replace('<p>', '<p class=subscriber-only>')}</article>",
    "a drawing": "<svg>" + "<path d='M0 0'/>" * 3000 + f"</svg><article><h1>Mill</h1>{PROSE}</article>",
}


@pytest.mark.parametrize("page", PAGES)
def test_only_the_article_of_a_page(tmp_path, page):
    assert articles(read(tmp_path, "a.html", f"<html><body>{PAGES[page]}</body></html>")) == [("Mill", STORY)]


@pytest.mark.parametrize("body", ["<div id=app></div>", f"<article>{PROSE}<p>Follow us for more.</p></article>"])
def test_json_ld_describes_the_article_and_confirms_its_text(tmp_path, body):
    story = {"@type": ["NewsArticle"], "headline": "Mill &amp; wheel", "datePublished": "2021-03-01T08:00:00Z"}
    story |= {"publisher": {"@id": "#g"}, "author": [{"name": "Farrow"}, "Brandt"], "articleBody": " ".join(STORY)}
    data = json.dumps({"@graph": [{"@type": "Organization", "@id": "#g", "name": "Gazette"}, story]})
    page = f"<script type='application/ld+json'>{{</script><script type='application/ld+json'>{data}</script>{body}"
    (entry,) = read(tmp_path, "a.html", page, keep=("date", "outlet", "byline"))
    assert articles([entry]) == [("Mill & wheel", STORY)]
    assert list(entry.kept.values()) == ["2021-03-01T08:00:00Z", "Gazette", "Farrow, Brandt"]


def test_a_document_with_no_site_around_it_is_read_whole(tmp_path):
    page = f"<h1>Mill</h1><h2>Summary</h2>{PROSE}<ul><li>Flour</li></ul><div>It is sold.</div>"
    assert articles(read(tmp_path, "a.html", page)) == [("Mill", ["Summary", *STORY, "Flour", "It is sold."])]


def test_the_date_is_the_storys_and_not_the_mastheads(tmp_path):
    page = (
        f"<header><time datetime=2030-01-01>Today</time></header><main><time datetime=2021-03-01></time>{PROSE}</main>"
    )
    assert read(tmp_path, "a.html", page, keep=("date",))[0].kept == {"date": "2021-03-01"}


@pytest.mark.parametrize(
    ("declared", "saved", "word"),
    [
        ("iso-8859-2", "iso-8859-2", "Gdańsk"),
        ("iso-8859-2", "utf-8", "Gdańsk"),
        ("ISO-8859-1", "cp1252", "“Zürich”"),
        ("shift_jis", "cp932", "①髙橋～"),
        ("shift_jis", "cp932", "東京～大阪"),
        ("euc-kr", "cp949", "똠방각하"),
        ("iso-8859-9", "cp1254", "“Şişli”"),
        ("gb2312", "gbk", "镕江"),
        ("tis-620", "cp874", "“ไทย”"),
    ],
)
def test_a_declared_charset(tmp_path, declared, saved, word, caplog):
    page = f'<meta http-equiv=Content-Type content="text/html; charset={declared}"><p>We flew to {word} on Monday.</p>'
    assert read(tmp_path, "a.html", page.encode(saved))[0].text == f"We flew to {word} on Monday."
    assert "--encoding" not in caplog.text


def test_html_in_a_cell(tmp_path):
    (entry,) = read(tmp_path, "a.csv", table([["title", "body"], [MILL[0], BODY]]), keep=("body",))
    assert (articles([entry]), entry.extracted, entry.kept["body"]) == ([MILL], True, entry.text)
    assert entry.text == f"{MILL[1][0]} {MILL[1][1]}\n\n{MILL[1][2]}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One.<br><br>Two &amp; three.", True),
        ('See <a href="/a">this</a>.', True),
        ("The <em>Gazette</em> closed.", True),
        ("<P>One.<P>Two.", True),
        ("Start a paragraph with <p> and end it with </p>.", False),
        ("<p> opens a paragraph.", False),
        ("Police blamed <b>rogue</b> elements.", True),
        ("Use <br> for a new line.", False),
        ("If a<b and c>d, write to <ivo@example.org>.", False),
    ],
)
def test_prose_that_mentions_a_tag_is_not_html(text, expected):
    assert is_html(text) == expected


@given(st.lists(st.text("a <>&é\"'", min_size=1).map(lambda text: " ".join(text.split())).filter(bool), max_size=4))
def test_escaped_paragraphs_are_read_back(paragraphs):
    markup = "".join(f"<div><p><i>{html.escape(text)}</i></p>\n</div>" for text in paragraphs)
    assert fragment_text(markup) == "\n\n".join(paragraphs)


def test_a_lead_in_to_a_list_is_no_headline(tmp_path):
    lines = ["Bring these:", "* a coat", "* some boots"]
    assert articles(read(tmp_path, "a.txt", "\n".join(lines) + "\n\nIt may rain.")) == [("", [*lines, "It may rain."])]


@pytest.mark.parametrize("first", ["Story, however, is everything.", "Text, video", "Body; mind"])
def test_prose_without_a_name_is_not_a_table(tmp_path, first):
    (entry,) = read(tmp_path, "unnamed", text := f"{first}\nThe mill turns.\nIt is loud.")
    assert entry.text == text
