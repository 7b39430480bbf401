import json
import textwrap
from collections import defaultdict

import pytest

from discourse_hf.models.errors import UserError
from discourse_hf.reading.documents.html import fragment_text

from .helpers import BUS, MILL, articles, read, table

PAPERS = [(title, " ".join(body)) for title, body in (MILL, BUS)]
KEPT = {"year": "2020", "journal": "Town Studies", "doi": "10.5555/town.1"}


def each(template, separator="\n", indent=""):
    def wrapped(text):
        return f"\n{indent}".join(textwrap.wrap(text, 30))

    records = (template.format(title=title, text=wrapped(text), n=n) for n, (title, text) in enumerate(PAPERS, 1))
    return separator.join(records)


def rows(header, template, delimiter=","):
    cells = [
        [cell.format(title=title, text=text, n=n) for cell in template] for n, (title, text) in enumerate(PAPERS, 1)
    ]
    return table([header, *cells], delimiter)


def inverted(text):
    index = defaultdict(list)
    for position, word in enumerate(text.split()):
        index[word].append(position)
    return dict(sorted(index.items()))


RIS = (
    "TY  - JOUR\nID  - 1\nTI  - {title}\nPY  - 2020/03//\nT2  - Town Studies\nAB  - {text}\n"
    "DO  - 10.5555/town.1\nER  - \n"
)
WOS = "PT J\nTI {title}\nSO Town Studies\nID MILLS\nAB {text}\nPY 2020\nDI 10.5555/town.1\nUT WOS:{n}\nER\n"
PUBMED = (
    "PMID- {n}\nDP  - 2020 Mar\nTI  - {title}\nLID - S1 [pii]\nLID - 10.5555/town.1 [doi]\nAB  - {text}\n"
    "COIS- None, say\n      the authors.\nJT  - Town Studies\n"
)
BIBTEX = (
    "@ARTICLE{{same,\ntitle={{{{{title}}}}},\njournal={{Town Studies}},\nyear=2020,\ndoi={{10.5555/town.1}},\n"
    "funding_text 1={{A}},\nnote={{A}},\nnote={{B}},\nAbstract = {{{text}}},\n}}\n"
)
USUAL = ["{title}", "2020", "Town Studies", "10.5555/town.1", "{text}"]
CROSSREF = [
    {
        "DOI": "10.5555/town.1",
        "title": [title],
        "container-title": ["Town Studies"],
        "issued": {"date-parts": [[2020, 3]]},
        "abstract": f"<jats:title>Abstract</jats:title><jats:p>{text}</jats:p>".replace("The", "<jats:b>The</jats:b>"),
    }
    for title, text in PAPERS
]
OPENALEX = [
    {
        "display_name": title,
        "doi": "10.5555/town.1",
        "publication_year": 2020,
        "primary_location": {"source": {"display_name": "Town Studies"}},
        "abstract_inverted_index": inverted(text),
    }
    for title, text in PAPERS
]
EXPORTS = {
    "a.ris": each(RIS),
    "ris.txt": "Provider: A library\nContent: text/plain\n\n" + each(RIS, "\ufeff").replace("\n", "\r\n"),
    "ovid.ris": each(
        "{n}.\n" + RIS.replace("TI ", "T1 ").replace("AB ", "N2 ") + "\nLink to the Ovid Full Text: here\n"
    ),
    "ovid.txt": each("<{n}. >\nTI  - {title}\nSO  - Town Studies\nAB  - {text}\nYR  - 2020\nDO  - 10.5555/town.1\n"),
    "pasted.ris": each(RIS).replace("AB  - ", "AB\xa0 – "),
    "lower-case.tsv": rows(["ti", "py", "so", "di", "ab", "id", "ut"], [*USUAL, "MILLS", "WOS:{n}"], "\t"),
    "pubmed.txt": each(PUBMED, indent=" " * 6),
    "a.nbib": "\n" + each(PUBMED, indent=" " * 6),
    "wos.txt": ("FN Web of Science\nVR 1.0\n" + each(WOS, indent="   ") + "\nEF").encode("utf-8-sig"),
    "wos-tabs.txt": rows(["TI", "PY", "SO", "DI", "AB", "ID", "UT"], [*USUAL, "MILLS", "WOS:{n}"], "\t").encode(
        "utf-16"
    ),
    "a.enw": each("%0 Journal Article\n%T {title}\n%D 2020\n%J Town Studies\n%R 10.5555/town.1\n%X {text}\n"),
    "a.bib": "Scopus\nEXPORT DATE: 1 May 2021\n\n" + each(BIBTEX),
    "bibtex.txt": each(BIBTEX),
    "scopus.csv": rows(
        ["Title", "Year", "Source title", "DOI", "Abstract", "Funding Text 1", "Document Type", "Source", "EID"],
        [*USUAL[:4], "{text} © 2020 The Authors. All rights reserved.", "A", "B", "Article", "Scopus", "2-s2.0-{n}"],
    ),
    "ieee.csv": '"Document Title",Publication Year,Publication Title,DOI,Abstract,Terms,Count,Publisher\n'
    + "".join(
        f'"{title}","2020","Town Studies","10.5555/town.1","{text}","so "called"",,"IEEE"\n' for title, text in PAPERS
    ),
    "zotero.csv": rows(["Title", "Publication Year", "Publication Title", "DOI", "Abstract Note"], USUAL),
    "crossref.json": json.dumps({"status": "ok", "message": {"items": CROSSREF}}),
    "crossref.jsonl": "\n".join(json.dumps({"status": "ok", "message": work}) for work in CROSSREF),
    "openalex.json": json.dumps({"meta": {"count": 2}, "results": OPENALEX}),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_options(tmp_path, name):
    entries = read(tmp_path, name, EXPORTS[name], keep=tuple(KEPT))
    assert articles(entries) == [MILL, BUS]
    assert [entry.kept for entry in entries] == [KEPT, KEPT]
    assert len({entry.id for entry in entries}) == 2


@pytest.mark.parametrize(
    ("name", "text", "first"),
    [
        ("wos-tabs.txt", "AB", "WOS:1"),
        ("wos.txt", None, "WOS:1"),
        ("pubmed.txt", None, "1"),
        ("scopus.csv", "Abstract", "2-s2.0-1"),
    ],
)
def test_the_id_is_the_databases(tmp_path, name, text, first):
    entries = read(tmp_path, name, EXPORTS[name], text=text)
    assert (entries[0].id, articles(entries)) == (first, [MILL, BUS])


@pytest.mark.parametrize("missing", ["", "[No abstract available]", "NA"])
def test_records_without_an_abstract_are_counted(tmp_path, caplog, missing):
    content = table([["id", "Title", "Abstract"], ["a", "Erratum", missing], ["b", *PAPERS[0]]])
    assert articles(read(tmp_path, "a.csv", content)) == [("Erratum", []), MILL]
    assert "1 of 2 articles had an empty text or no abstract, and so no sentence (a)" in caplog.text


def test_every_line_of_a_repeated_abstract_is_read_but_not_the_notices(tmp_path, caplog):
    notice = "Copyright of Town Studies is the property of its publisher. Do not copy it."
    content = f"TY  - JOUR\nAB  - It rained.\nAB  - We left. [ABSTRACT FROM AUTHOR]\nAB  - {notice}\nER  - \n"
    assert articles(read(tmp_path, "a.ris", content)) == [("", ["It rained.", "We left."])]
    assert "copyright notices at the end of 1 abstracts" in caplog.text


@pytest.mark.parametrize(
    "text", ["We varied (a) the dose and (c) 2000 seeds.", "Copyright 1976 law applies. It is old."]
)
def test_an_abstract_that_only_looks_like_a_notice_stays_whole(tmp_path, text):
    assert read(tmp_path, "a.csv", table([["Abstract"], [text]]))[0].text == text


def test_latex_becomes_text_and_bare_signs_stay(tmp_path):
    content = r"@article{a, title={Caf\'{e}s}, abstract={R\&D rose 5% to $3 for M{\"u}ller & Co, or ~2\% at $\alpha$.}}"
    (entry,) = read(tmp_path, "a.bib", content)
    assert (entry.headline, entry.text) == ("Cafés", "R&D rose 5% to $3 for Müller & Co, or ∼2% at α.")


def test_the_titles_of_a_structured_abstract_open_their_sections():
    section = "<jats:sec><jats:title>{}</jats:title>\n<jats:p>{}</jats:p></jats:sec>"
    markup = section.format("Aim", "We tested &lt;i&gt;E. coli&lt;/i&gt;.") + section.format("Results:", "p &lt; 0.1.")
    assert fragment_text(markup) == "Aim: We tested E. coli.\n\nResults: p < 0.1."


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.ris", each(RIS)[:-8], "line 12: the record is cut short"),
        ("a.ris", each(RIS).replace("ER  - \n", "", 1), "line 1: the record is cut short"),
        ("a.bib", each(BIBTEX)[:-9], "not a valid BibTeX entry"),
    ],
    ids=range(3),
)
def test_a_broken_record_does_not_stop_the_other(tmp_path, name, content, problem):
    found = articles(read(tmp_path, name, content))
    assert (len(found), sum(isinstance(item, str) and problem in item for item in found)) == (2, 1)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        (
            "a.csv",
            "Item Title,Item DOI,Content Type\nMills,10.5555/1,Article\nBuses,10.5555/2,Article\n",
            "has no abstracts",
        ),
        ("a.txt", "Scopus\nEXPORT DATE: 1 May 2021\n\nLee A.\nMills\nABSTRACT: It rained.", "as CSV or RIS"),
        ("a.txt", "1. Town Stud. 2020.\n\nMills.\n\nIt rained.\n\nPMID: 1\n", 'the format "PubMed"'),
        ("a.ris", "Please log in.", "holds no record"),
    ],
)
def test_what_has_no_abstracts_to_read_gets_advice(tmp_path, name, content, advice):
    (record,) = read(tmp_path, name, content)
    assert advice in record.problem


def test_a_text_column_wins_over_the_abstract(tmp_path):
    assert read(tmp_path, "a.csv", "Title,EID,Abstract,text\nMills,1,Short.,Long.\n")[0].text == "Long."


def test_a_paper_that_quotes_an_entry_is_a_text(tmp_path):
    text = f"{PAPERS[0][1]}\n\nPlease cite it as follows.\n\n{each(BIBTEX)}"
    assert [entry.text for entry in read(tmp_path, "a.txt", text)] == [text]


def test_reviews_are_refused_with_the_option_that_joins_their_fields(tmp_path):
    fields = [{"summary": "It is short.", "weaknesses": "It is slow.", "rating": 3}, {"summary": "It is long."}]
    notes = [{"content": {name: {"value": value} for name, value in note.items()}} for note in fields]
    with pytest.raises(UserError, match=r"--text-column content.summary,content.weaknesses$"):
        read(tmp_path, "a.json", json.dumps({"notes": notes}))
    entries = read(tmp_path, "a.json", text="content.summary,content.weaknesses")
    assert [entry.text for entry in entries] == ["It is short.\n\nIt is slow.", "It is long."]


def test_joined_columns_keep_the_order_of_the_option(tmp_path):
    content = table([["lead", "Why, then?", "rest"], ["One.", "<p>Two.</p>", "NA"]])
    assert read(tmp_path, "a.csv", content, text="Why, then?, rest,lead")[0].text == "Two.\n\nOne."
    assert read(tmp_path, "a.csv", text="Why, then?")[0].text == "Two."
    with pytest.raises(UserError, match=r"--text-column 'rset'. Did you mean 'rest'"):
        read(tmp_path, "a.csv", text="lead,rset")


def test_openreviews_papers_and_a_users_own_ids(tmp_path):
    content = {"title": {"value": MILL[0]}, "abstract": {"value": PAPERS[0][1]}, "venue": {"value": "A workshop"}}
    (entry,) = read(tmp_path, "a.json", json.dumps({"notes": [{"id": "p1", "forum": "p1", "content": content}]}))
    assert (entry.id, articles([entry])) == ("p1", [MILL])
    assert read(tmp_path, "a.csv", "id,Title,Abstract,EID\nmine,Mills,It rained.,2-s2.0-1\n")[0].id == "mine"
