import pytest
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.corpora.formats.pdtb_files import parse_pdtb3
from discourse_hf.corpora.formats.rst_trees import RstSpan, parse_rs3
from discourse_hf.corpora.published.webis_editorials import UNIT_LABELS, parse_editorial
from discourse_hf.reading.errors import CorpusError

from .made_up import RS4, pdtb_row


def editorial(*rows):
    return parse_editorial("".join(f"{index}\t{label}\t{text}\n" for index, (label, text) in enumerate(rows)), "a.txt")


def test_editorial_fragments_become_sentences():
    parsed = editorial(
        ("title", "A view"),
        ("par-sep", ""),
        ("continued", "Prices rose"),
        ("continued", "."),
        ("statistics", "They doubled\tm-note"),
        ("no-unit", ", and"),
        ("testimony", '"it hurts," said Mr.'),
        ("testimony", "Mayor "),
        ("no-unit", "."),
        ("par-sep", ""),
        ("continued", "No label"),
        ("no-unit", "!"),
    )
    assert parsed.sentences == ["Prices rose.", 'They doubled, and "it hurts," said Mr. Mayor.', "No label!"]
    assert parsed.labels == [{"statistics"}, {"statistics", "testimony"}, set()]
    assert parsed.paragraph == [0, 0, 1]


@given(st.lists(st.tuples(st.sampled_from([*UNIT_LABELS, "no-unit", "continued"]), st.text('aB1 .?",', max_size=6))))
def test_no_editorial_text_is_lost(rows):
    assert "".join(editorial(*rows).sentences).replace(" ", "") == "".join(text for _, text in rows).replace(" ", "")


def test_rst_spans():
    assert sorted(parse_rs3(RS4, "a.rs4").spans) == [
        ("causal-cause", RstSpan(0, 0, 0)),
        ("causal-cause", RstSpan(1, 1, 1)),
        ("elaboration-additional", RstSpan(0, 1, 1)),
        ("elaboration-additional", RstSpan(2, 2, 2)),
        ("joint-sequence", RstSpan(0, 2, 1)),
        ("joint-sequence", RstSpan(3, 3, 3)),
    ]


def test_a_deep_tree_is_read_up_to_the_limit():
    def chain(depth):
        links = "".join(f'<segment id="{n}" parent="{n - 1}" relname="r">x</segment>' for n in range(1, depth))
        return parse_rs3(f'<rst><segment id="0">x</segment>{links}</rst>', "a.rs3")

    assert ("r", RstSpan(1, 999, 1)) in chain(1000).spans
    with pytest.raises(CorpusError, match=r"a\.rs3: the tree is more than 1,000 levels deep"):
        chain(5000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RS4[:-9], "not well-formed"),
        ('<!DOCTYPE r [<!ENTITY a "b">]>' + RS4, "entity"),
        (RS4.replace('type="multinuc"/></body>', 'type="multinuc" parent="6"/></body>'), "cycle"),
        (RS4.replace('parent="2"', 'parent="99"'), "parent 99 of node 1"),
    ],
)
def test_broken_trees(text, message):
    with pytest.raises(CorpusError, match=rf"a\.rs4: .*{message}"):
        parse_rs3(text, "a.rs4")


def test_pdtb_rows():
    (relation,) = parse_pdtb3(pdtb_row("Temporal", "9..12;0..4", "13..20"), "gold", raw_length=20)
    assert (relation.arg1, relation.arg2, relation.senses) == ([(0, 4), (9, 12)], [(13, 20)], ["Temporal"])
    with pytest.raises(CorpusError, match=r"gold, line 1: the span 13\.\.20 lies outside"):
        parse_pdtb3(pdtb_row("Temporal", "0..4", "13..20"), "gold", raw_length=17)
