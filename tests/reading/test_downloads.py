import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.reading.documents import reader
from discourse_hf.reading.documents.databases import date_of

from .helpers import BUS, MILL, articles, as_docx, as_rtf, as_zip, read

KEEP = ("date", "outlet", "byline")


def classic(items, byline="Odile Farrow"):
    return "\nDownload Request: All Documents\nTerms: (mill)\n" + "".join(
        f"\n\n          {n} of {len(items)} DOCUMENTS\n\n\n          The Vale Gazette\n\n"
        f"          March {n}, 2021 Monday\n          Final Edition\n\n{headline}\n\n"
        + f"BYLINE: {byline}\n\n" * bool(byline)
        + "SECTION: LOCAL; Pg. 4\n\nLENGTH: 14 words\n\n"
        + "".join(textwrap.fill(sentence, 22) + "\n\n" for sentence in body)
        + "GRAPHIC: The wheel in 1950\n\nLOAD-DATE: March 9, 2021\n\nLANGUAGE: ENGLISH\n\n\n"
        "          Copyright 2021 Vale Press\n          All Rights Reserved\n"
        for n, (headline, body) in enumerate(items, 1)
    )


def uni(items, byline="Odile Farrow"):
    listed = "".join(f"{n}. {title}\nClient/Matter: -None-\nSearch Terms: mill\n" for n, (title, _) in enumerate(items))
    cover = f"Date and Time: 2 April 2021\nJob Number: 77\nDocuments (2)\n{listed}Content Type\nNarrowed by\nNews\n"
    return cover + "".join(
        f"\n{headline}\nThe Vale Gazette\nMarch {n}, 2021 Monday 9:05 AM GMT\n\nCopyright 2021 Vale Press\n"
        "Section:\xa0LOCAL\nLength:\xa014 words\n"
        + f"Byline:\xa0{byline}\n" * bool(byline)
        + "Body\n\n"
        + "\n".join(body)
        + "\nGraphic\nThe wheel in 1950\nClassification\nLanguage: ENGLISH\nLoad-Date: March 9, 2021\nEnd of Document\n"
        for n, (headline, body) in enumerate(items, 1)
    )


def factiva(items, byline="Odile Farrow"):
    return "".join(
        f"Local\n{headline}\n\n"
        + f"By {byline}\n" * bool(byline)
        + f"1,014 words\n{n} March 2021\n09:05\nThe Vale Gazette\nVALGAZ\n4\nEnglish\n(c) 2021 Vale Press\n\n"
        + "\n\n".join(body)
        + f"\n\nDocument VALGAZ002021030{n}eh310000{n}\n\n"
        for n, (headline, body) in enumerate(items, 1)
    ) + ("Search Summary\nText mill\n")


def coded(items, byline="Odile Farrow"):
    return "".join(
        f"SE Local\nHD {headline}\n"
        + f"BY {byline}\n" * bool(byline)
        + f"WC 14 words\nPD {n} March 2021\nSN The Vale Gazette\nSC VALGAZ\nLA English\nCY (c) 2021\nLP\n{body[0]}\n"
        + "TD\n"
        + "\n\n".join(body[1:])
        + f"\nNS gcat : General News\nPUB Vale Press\nAN Document VALGAZ002021030{n}eh310000{n}\n\n"
        for n, (headline, body) in enumerate(items, 1)
    )


LAYOUTS = [classic, uni, factiva, coded]
SAVED = {
    "a.txt": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "a.docx": as_docx,
    "tight.docx": lambda text: as_docx("\n".join(filter(None, text.split("\n")))),
    "a.rtf": as_rtf,
    "a.zip": lambda text: as_zip({"in/a.DOCX": as_docx(text), "__MACOSX/in/._a.DOCX": "litter"}),
}


def plain(entries):
    return [(headline, [" ".join(s.split()) for s in sentences]) for headline, sentences in articles(entries)]


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_article_with_its_fields(tmp_path, layout, name):
    entries = read(tmp_path, name, SAVED[name](layout([MILL, BUS])), keep=KEEP)
    assert plain(entries) == [MILL, BUS]
    assert [(e.kept["date"], e.kept["outlet"], e.kept["byline"].removeprefix("By ")) for e in entries] == [
        ("2021-03-01", "The Vale Gazette", "Odile Farrow"),
        ("2021-03-02", "The Vale Gazette", "Odile Farrow"),
    ]
    assert len({entry.id for entry in entries}) == 2
    assert all(entry.extracted for entry in entries)


TRICKY = ["MAYOR: We agree.", "IN the end it won.", "Copyright law changed.", "Body parts rose.", "It had 300 words."]
ARTICLE = st.tuples(
    st.sampled_from(["Mill to reopen", "Is 2021 the year?", "Café 😀: a view", "Body count rises"]),
    st.lists(st.sampled_from(TRICKY), min_size=1, max_size=4),
)


@given(st.lists(ARTICLE, min_size=1, max_size=3), st.sampled_from(LAYOUTS), st.sampled_from(["", "Ivo Brandt"]))
def test_a_body_that_looks_like_fields_is_read_back(tmp_path_factory, items, layout, byline):
    assert plain(read(tmp_path_factory.getbasetemp(), "download.txt", layout(items, byline))) == items


@pytest.mark.parametrize("layout", [uni, factiva])
def test_a_download_that_is_cut_short(tmp_path, layout):
    text = layout([MILL, BUS])
    first, second = articles(read(tmp_path, "a.txt", text[: text.index("Nurses")]))
    assert (first, "(article 2): the file ends inside this article" in second) == (MILL, True)


def test_the_limit_is_for_an_article_and_not_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ARTICLE_CHARACTERS", 700)
    found = articles(read(tmp_path, "a.txt", factiva([MILL, ("Long", ["It goes on."] * 99), BUS, MILL])))
    assert (found[0], found[2:], "limit of 700" in found[1]) == (MILL, [BUS, MILL], True)


def test_an_unknown_field(tmp_path):
    with pytest.raises(ValueError, match=r"--keep 'outlt'. Did you mean 'outlet'"):
        read(tmp_path, "a.txt", uni([MILL]), keep=("outlt",))


def test_dates():
    lines = ["Monday, March 1, 2021", "1 March 2021", "Mar. 1, 2021 Monday", "March 2021", "1. März 2021"]
    assert list(map(date_of, lines)) == ["2021-03-01"] * 3 + lines[3:]


def test_a_download_in_an_unknown_layout_is_not_one_article(tmp_path):
    found = articles(read(tmp_path, "a.txt", uni([MILL, BUS]).replace("Body", "Corps")))
    assert ["not laid out as a Nexis Uni article" in record for record in found] == [True, True]
