"""Whatever is done to a valid file, its parser gives a result or a `CorpusError`; and what is written is read back."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.corpora.formats import nuggets, pdtb_files
from discourse_hf.corpora.formats.pdtb_files import parse_conll16, parse_pdtb3
from discourse_hf.corpora.formats.rst_trees import parse_dis, parse_rs3
from discourse_hf.corpora.formats.standoff import parse_text_bounds
from discourse_hf.corpora.labelling.projection import coverage
from discourse_hf.corpora.published.events import blank_markup
from discourse_hf.corpora.published.gum import parse_conllu_text
from discourse_hf.corpora.published.news_discourse import parse_news_article
from discourse_hf.corpora.published.rst import sentence_groups
from discourse_hf.corpora.published.webis_editorials import parse_editorial
from discourse_hf.reading.cells import label_name
from discourse_hf.reading.errors import CorpusError

from .made_up import ANNOTATION, ARTICLE, RS4, TOKENS, conllu, pdtb_row
from .made_up_pairs import PDTB2
from .test_more_builders import DIS, KBP, NUGGETS, SOURCE, conll_relation, event_xml

_EVENT = {"realis": "Actual", "nugget": {"startOffset": 0, "endOffset": 1, "text": "a"}}
PARSERS = {
    "brat": (parse_text_bounds, ANNOTATION),
    "casie": (nuggets.parse_casie, json.dumps({"content": "a", "cyberevent": {"hopper": [{"events": [_EVENT]}]}})),
    "conll16": (parse_conll16, conll_relation("wsj_0001")),
    "conllu": (lambda *arguments: parse_conllu_text(*arguments).sentences, conllu(TOKENS)),
    "dis": (lambda *arguments: parse_dis(*arguments).spans, DIS),
    "event brat": (nuggets.parse_event_brat, *KBP["brat"].values()),
    "event xml": (nuggets.parse_event_xml, event_xml(NUGGETS)),
    "news": (lambda *arguments: [parse_news_article(*arguments)], ARTICLE),
    "pdtb": (
        lambda *arguments: pdtb_files.parse_pdtb(*arguments, "a"),
        PDTB2["pdtb"]["00/wsj_0003.pdtb"].decode("latin-1"),
    ),
    "pdtb2.csv": (pdtb_files.parse_csv, PDTB2["csv"]["pdtb2.csv"]),
    "pdtb3": (lambda *arguments: parse_pdtb3(*arguments, raw_length=9), pdtb_row("Temporal", "0..2;3..4", "5..9")),
    "pipe": (pdtb_files.parse_pipe, PDTB2["pipe"]["00/wsj_0003.pipe"].decode("latin-1")),
    "rs3": (lambda *arguments: parse_rs3(*arguments).spans, RS4),
    "tbf": (nuggets.parse_tbf, *KBP["characters"].values()),
    "tokens": (nuggets.parse_token_table, KBP["tokens"]["token_offset/AFP.01.txt.tab"]),
    "webis": (
        lambda *arguments: parse_editorial(*arguments).sentences,
        "0\ttitle\tA\n1\tanecdote\tIt rained\n2\tno-unit\t.\n",
    ),
}
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.text('()<>"|\t\n_!{}[],;.-09²a ', max_size=3)), max_size=3
)


def outcome(parse, text):
    try:
        return f"read {len(list(parse(text, 'the file')))}"
    except CorpusError as error:
        return str(error)


@pytest.mark.parametrize("name", PARSERS)
@given(edits=EDITS)
def test_damage_gives_a_result_or_an_error_with_the_files_name(name, edits):
    parse, text = PARSERS[name]
    assert list(parse(text, "the file"))
    for share, cut, insert in edits:
        at = int(share * len(text))
        text = text[:at] + insert + text[at + cut :]
    assert outcome(parse, text).startswith(("read", "the file"))


def test_a_token_number_too_long_for_python():
    assert outcome(parse_conllu_text, "9" * 5000 + "\ta\n").startswith("the file: not valid CoNLL-U")


TREES = st.recursive(
    st.none(), lambda trees: st.tuples(st.sampled_from(["NS", "SN", "NN"]), trees, trees), max_leaves=12
)


@given(TREES.filter(bool))
def test_one_tree_in_both_rst_formats(tree):
    nodes, leaves = [], []

    def write(node, role, name, parent):
        """Gives the brackets, and adds the XML. There a satellite hangs on its nucleus."""
        own = ids.pop()
        link = f' parent="{parent}" relname="{name}"' if parent is not None else ""
        if node is None:
            leaves.append(f'<segment id="{own}"{link}>u{len(leaves)}</segment>')
            return f"( {role} (rel2par {name}) (text _!u{len(leaves) - 1}_!) )", own
        kind, *children = node
        nodes.append(f'<group id="{own}" type="{"multinuc" if kind == "NN" else "span"}"{link}/>')
        parts, nucleus = [], f"{own}n"
        for letter, child in zip(kind, children, strict=True):
            ids.append(nucleus if letter == "N" and kind != "NN" else f"{own}{len(parts)}")
            arguments = (
                ("Satellite", "cause", nucleus)
                if letter == "S"
                else ("Nucleus", "list" if kind == "NN" else "span", own)
            )
            parts.append(write(child, *arguments)[0])
        return f"( {role} (rel2par {name}) {' '.join(parts)} )", own

    ids = ["r"]
    brackets = parse_dis(write(tree, "Root", "span", None)[0], "a")
    xml = parse_rs3(f'<rst><rel name="list" type="multinuc"/>{"".join(leaves + nodes)}</rst>', "a")
    assert (brackets.units, sorted(brackets.spans)) == (xml.units, sorted(xml.spans))


@given(
    st.lists(st.integers(0, 60), unique=True),
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 60), st.integers(0, 60))),
)
def test_coverage_counts_characters(cuts, marks):
    sentences = list(zip(sorted(cuts)[::2], sorted(cuts)[1::2], strict=False))
    shared = [
        [len(set(range(*sentence)) & set(range(start, end))) for _, start, end in marks] for sentence in sentences
    ]
    covered, outside = coverage(marks, sentences)
    for counts, sizes in zip(covered, shared, strict=True):
        assert [counts[label] for label in "ab"] == [
            sum(n for n, m in zip(sizes, marks, strict=True) if m[0] == label) for label in "ab"
        ]
    assert outside == sum(not any(sizes[index] for sizes in shared) for index in range(len(marks)))


@given(st.lists(st.sampled_from([*SOURCE.split("\n"), "<", ">", "< / DOC>", "a < b", "\x85"])).map("".join))
def test_markup_keeps_every_offset(raw):
    text = blank_markup(raw)[1]
    assert all(kept in (" ", "\n", original) for kept, original in zip(text, raw, strict=True))


@given(st.lists(st.sampled_from(["It rained .", "and so", 'He said " no . "', "Mr.", '"', "Why ?"]), min_size=1))
def test_sentences_hold_every_unit_once(units):
    assert [index for group in sentence_groups(units, [0] * len(units)) for index in range(*group)] == list(
        range(len(units))
    )


@given(st.text("aB1 _-+", max_size=10))
def test_a_label_name_is_its_own_name(text):
    assert label_name(label_name(text)) == label_name(text) == label_name(f" {text.upper()} ")
