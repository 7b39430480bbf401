"""The corpora of the multitask paper that are licensed or large, made up in their real layouts."""

import json
import random
from statistics import fmean

import pytest

from discourse_hf import load_corpus
from discourse_hf.corpora.schema import label_names, named_rows
from discourse_hf.reading.errors import CorpusError
from discourse_hf.training.recipe_file import read_recipe

from ..processes import ROOT
from .made_up import RS4, pdtb_row, write_folder, write_zip
from .made_up_pairs import DOCUMENTS, PDTB2, RAW, span_of

DIS = """( Root (span 1 4)
  ( Nucleus (span 1 3) (rel2par Sequence)
    ( Nucleus (span 1 2) (rel2par span)
      ( Satellite (leaf 1) (rel2par consequence-n-e) (text _!It rained (hard),_!) )//TT_ERR
      ( Nucleus (leaf 2) (rel2par span) (text _!so we left._!) ) )
    ( Satellite (leaf 3) (rel2par comment) (text _!We did not run<P>_!) ) )
  ( Nucleus (leaf 4) (rel2par Sequence) (text _!Then we ate._!) ) )
"""


def rows(name, folder, files, split="train", **options):
    return named_rows(load_corpus(name, write_folder(folder, files), **options)[split])


def test_rst_dt(tmp_path):
    places = [
        "main-1.0/TRAINING/wsj_0600.out",
        "main-1.0/TRAINING/file1",
        "main-1.0/TEST/wsj_0602.out",
        "double-1.0/wsj_9.out",
    ]
    files = {f"RSTtrees-WSJ-{place}.dis": DIS for place in places}
    assert [row["id"] for row in rows("rst_dt", tmp_path, files)] == ["file1", "wsj_0600"]
    (row,) = rows("rst_dt", tmp_path, files, "test")
    assert row["sentences"] == ["It rained (hard), so we left.", "We did not run", "Then we ate."]
    assert (row["labels"], row["paragraph"]) == ([["evaluation", "cause"], ["evaluation"], ["temporal"]], [0, 0, 1])


def test_any_rst_folder_and_its_own_names(tmp_path, caplog):
    files = {"a.rs3": RS4.replace("causal-cause", "Grund_r"), "a.dis": "ignored"}
    with pytest.raises(CorpusError, match=r"a\.rs3: unknown relation 'Grund_r'.*classes: own"):
        rows("rst", tmp_path, files)
    names = label_names(load_corpus("rst", tmp_path, classes="own")["train"])
    assert names == ["elaboration_additional", "grund", "joint_sequence"]
    assert "1 copies of a tree in another format" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DIS[:-4], "line 7: the file ends inside a node"),
        (DIS + ")", r"line 8: unexpected '\)'"),
        ("( Nucleus " * 5000, "more than 1,000 levels deep"),
        ("( Root ( Satellite (text _!a_!) ) )", "either a text or a nucleus"),
    ],
)
def test_broken_dis_files(tmp_path, text, message):
    with pytest.raises(CorpusError, match=rf"a\.dis.*{message}"):
        rows("rst", tmp_path, {"a.dis": text})


def conll_relation(document):
    arguments = {
        name: {"RawText": text, "CharacterSpanList": [list(map(int, span_of(text).split("..")))]}
        for name, text in (("Arg1", "We ate"), ("Arg2", "Comparison, they say, is odious"))
    }
    sense = {"Sense": ["Temporal.Asynchronous.Precedence"], "Type": "Implicit", "Connective": {"RawText": "then"}}
    return json.dumps({"DocID": document, "ID": 1, **sense, **arguments})


PDTB = {
    **PDTB2,
    "conll": {"relations.json": "\n".join(map(conll_relation, DOCUMENTS))},
    "3": {
        f"gold/{name[4:6]}/{name}": pdtb_row(
            "Temporal.Asynchronous.Precedence", span_of("We ate"), span_of("Comparison, they say, is odious")
        )
        for name in DOCUMENTS
    },
}


@pytest.mark.parametrize("layout", PDTB)
def test_pdtb_temporal_from_every_format(tmp_path, layout):
    raw = {f"raw/{name[4:6]}/{name}": RAW.encode("latin-1") for name in DOCUMENTS}
    found = rows("pdtb_temporal", tmp_path, PDTB[layout] | raw)
    assert [row["id"] for row in found] == ["wsj_0201", "wsj_2012", "wsj_2301"]
    assert found[0]["sentences"][0] == "The café shut."
    marked = {
        sentence: labels for sentence, labels in zip(found[0]["sentences"], found[0]["labels"], strict=True) if labels
    }
    assert list(marked) == ["We ate.", "Comparison, they say, is odious."]
    assert list(marked.values()) == [["temporal", "asynchronous", "precedence"]] * 2
    with pytest.raises(CorpusError, match=r"line \d+: .*Use the raw file that belongs"):
        rows("pdtb_temporal", tmp_path, {"raw/00/wsj_0003": RAW[:40]})


SOURCE = (
    '<DOC id="x" type="story">\n<HEADLINE>\nFirm sold\n</HEADLINE>\n<DATELINE>OSLO</DATELINE>\n<TEXT>\n<P>\n'
    "Café &amp; Co was sold\non Monday. Nothing else is known.\n</P>\n"
    "<P>Staff may be <a href='u'>fired</a>.</P></TEXT></DOC>"
)
NUGGETS = [
    (SOURCE.index("sold"), "sold", "Actual"),
    (SOURCE.rindex("sold"), "sold", "Actual"),
    (SOURCE.index("fired"), "fired", "Other"),
]


def event_xml(nuggets):
    mention = '<event_mention id="m{0}" realis="{2}"><trigger offset="{0}" length="{3}">{1}</trigger></event_mention>'
    return (
        "<r><hopper>"
        + "".join(mention.format(at, word, realis.lower(), len(word)) for at, word, realis in nuggets)
        + "</hopper></r>"
    )


def tbf(position):
    lines = (f"s\tAFP.01\tE{at}\t{position(at, word)}\t{word}\tType\t{realis}\n" for at, word, realis in NUGGETS)
    return f"#BeginOfDocument AFP.01\n{''.join(lines)}@Coreference\tR1\tE1,E2\n#EndOfDocument\n"


KBP = {
    "xml": {
        "event_hopper/AFP.01.event_hoppers.xml": event_xml(NUGGETS),
        "event_nugget/AFP.01.event_nuggets.xml": event_xml(NUGGETS),
    },
    "characters": {"annotation/annotation.tbf": tbf(lambda at, word: f"{at},{at + len(word)}")},
    "tokens": {
        "annotation/annotation.tbf": tbf(lambda at, word: f"t{at}"),
        "token_offset/AFP.01.txt.tab": "".join(
            f"t{at}\t{word}\t{at} \t{at + len(word) - 1}\n" for at, word, _ in NUGGETS
        ),
    },
    "brat": {
        "ann/AFP.01.tkn.ann": "".join(
            f"T{at}\tType {at} {at + len(word)}\t{word}\nE{at + 1}\tType:T{at}\nA{at}\tRealis E{at + 1} {realis}\n"
            for at, word, realis in NUGGETS
        )
    },
}


@pytest.mark.parametrize("layout", KBP)
def test_kbp_through_markup(tmp_path, layout, caplog):
    (row,) = rows("kbp", tmp_path, {**KBP[layout], "source/AFP.01.txt": SOURCE})
    assert row["headline"] == "Firm sold"
    assert row["sentences"] == ["Café & Co was sold on Monday.", "Nothing else is known.", "Staff may be fired ."]
    assert row["labels"] == [["actual_event", "event_mention"], [], ["event_mention", "other"]]
    assert "1 nuggets outside the sentences" in caplog.text
    with pytest.raises(CorpusError, match=r"the offsets .* hold .*, not 'sold'"):
        rows("kbp", tmp_path, {"source/AFP.01.txt": "Oh" + SOURCE})


def test_kbp_keeps_the_later_years_annotation(tmp_path, caplog):
    files = {
        f"data/2014/eval/{name}": text for name, text in {**KBP["tokens"], "source/AFP.01.tkn.txt": SOURCE}.items()
    }
    files |= {
        "data/2015/training/source/AFP.01.txt": SOURCE,
        "data/2015/training/event_hopper/AFP.01.event_hoppers.xml": event_xml(NUGGETS[2:]),
    }
    files |= {"data/2015/eval/source/b.txt": SOURCE, "data/2015/eval/hopper/b.event_hoppers.xml": event_xml([])}
    splits = load_corpus("kbp", write_zip(tmp_path / "ldc.zip", files))
    assert {name: list(split["id"]) for name, split in splits.items()} == {"train": ["AFP.01"], "test": ["b"]}
    assert named_rows(splits["train"])[0]["labels"][0] == []
    assert "1 earlier annotations" in caplog.text


def test_casie_finds_misplaced_nuggets(tmp_path, caplog):
    events = [
        {"realis": realis, "nugget": {"startOffset": at, "endOffset": at + len(word), "text": word}}
        for at, word, realis in [(13, "hacked", "General"), (0, "absent", "Actual")]
    ]
    record = {
        "content": "The bank was hacked. It is sorry.",
        "info": {"title": "Hack"},
        "cyberevent": {"hopper": [{"events": events}]},
    }
    events[0]["nugget"] |= {"startOffset": 14, "endOffset": 20}
    assert rows("casie", tmp_path, {"data/annotation/1.json": json.dumps(record)})[0]["labels"] == [
        ["generic_event", "event_mention"],
        [],
    ]
    assert "1 nuggets whose text is not near" in caplog.text


@pytest.mark.parametrize(
    ("header", "line"),
    [
        (",id,title,publication,author,date,year,month,url,content", "{n},{n},Title,{outlet},,,,,,{text}"),
        ("date,year,month,day,author,title,article,url,section,publication", ",,,,,Title,{text},same,,The {outlet}"),
    ],
)
def test_all_the_news_is_filtered_sampled_and_matched(tmp_path, header, line, caplog):
    generator, outlets = random.Random(0), ["New York Times", "Reuters", "Other"]
    lines = [
        line.format(n=n, outlet=outlets[n % 3], text="It rained. " * generator.choice([0, 2, 12, 12, 66, 66]))
        for n in range(240)
    ]
    files = {"articles1.csv": "\n".join([header, *lines])}
    matched, plain = (rows("all_the_news", tmp_path, files, documents=20, match_lengths=on) for on in (True, False))
    assert {row["metadata"]["outlet"].removeprefix("The ") for row in plain} == set(outlets[:2])
    assert (len(matched), len(plain), {len(row["sentences"]) for row in plain}) == (20, 20, {2, 12, 66})
    assert fmean(len(row["sentences"]) == 12 for row in matched) > 0.75
    assert "80 articles of other publications" in caplog.text


def test_unlabelled_articles(tmp_path, cli):
    files = {"a.md": "# Dam\n\nIt opened. Good.", "b.jsonl": '{"body": "One."}\n{broken\n'}
    found = rows("articles", tmp_path / "in", files)
    assert [(row["headline"], row["labels"]) for row in found] == [("Dam", [None, None]), ("", [None])]
    status, _, errors = cli("corpus", "articles", "--data-dir", tmp_path / "in", "--export", tmp_path / "out")
    assert (status, "b.jsonl, line 2: not valid JSON" in errors) == (0, True)
    table = 'url,date,title,text\nu,2019,Dam,"Friday, January 4, 2019 \n\nIt opened."\n'
    assert rows("wikinews", tmp_path / "wiki", {"a.csv": table})[0]["sentences"] == ["It opened."]


def test_a_licensed_corpus_says_what_to_get():
    with pytest.raises(CorpusError, match=r"RSTtrees-WSJ-main-1\.0.*LDC2002T07.*\$DISCOURSE_HF_DATA/rst_dt"):
        load_corpus("rst_dt")


def test_every_corpus_has_a_script_and_every_recipe_is_valid():
    from discourse_hf.corpora.catalogue import BUILDERS

    for name in BUILDERS:
        assert f'export_corpus("{name}")' in (ROOT / f"dataset_scripts/{name}.py").read_text()
    assert all(read_recipe(path).tasks for path in (ROOT / "examples/recipes").glob("*.yaml"))
