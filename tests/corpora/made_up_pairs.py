"""One made-up set of PDTB 2 relations, written in each of its layouts."""

import csv
import io

# type, connective, senses, Arg1, Arg2
RELATIONS = [
    (
        "Implicit",
        "because",
        ["Contingency.Pragmatic cause.Justification", "Expansion"],
        "The café shut",
        "Trade was bad",
    ),
    ("Explicit", "but", ["Comparison.Contrast"], "It rained", "we went out"),
    ("EntRel", "", [], "The mill is old", "It has a wheel"),
    ("Implicit", "then", ["Temporal.Asynchronous.Precedence"], "We ate", "Comparison, they say, is odious"),
    ("Explicit", "but", ["Comparison.Concession"], "It was late", "we stayed"),
]
DOCUMENTS = ["wsj_0003", "wsj_0201", "wsj_2012", "wsj_2101", "wsj_2301"]


RAW = ".START \n\n" + "".join(f"{arg1}. {arg2}.\n\n" for *_, arg1, arg2 in RELATIONS)


def span_of(text):
    return f"{RAW.find(text)}..{RAW.find(text) + len(text)}" if text in RAW else "9..20"


def _selection(text):
    return f"{span_of(text)}\n0,1\n#### Text ####\n{text.replace(' ', chr(10), 1)}\n{'#' * 14}\n"


def _release():
    blocks = []
    for kind, connective, senses, arg1, arg2 in RELATIONS:
        features = (
            "" if kind == "EntRel" else "#### Features ####\nOt, Comm, Null, Null\n" + _selection("Expansion, said he")
        )
        sense_line = "" if kind == "EntRel" else ", ".join([connective, *senses]) + "\n"
        top = _selection(connective.title()) if kind == "Explicit" else "120\n3\n"
        arguments = f"____Arg1____\n{_selection(arg1)}{features}____Arg2____\n{_selection(arg2)}{features}"
        blocks.append(f"{'_' * 56}\n____{kind}____\n{top}{features}{sense_line}{arguments}{'_' * 56}\n")
    return "".join(blocks)


def _cells(document):
    for kind, connective, senses, arg1, arg2 in RELATIONS:
        head, implicit = (connective, "") if kind == "Explicit" else ("", connective)
        place, arguments = [str(int(document[4:6])), document[6:]], [arg1, arg2, span_of(arg1), span_of(arg2)]
        yield [kind, *place, head, implicit, *[*senses, "", "", "", ""][:4], *arguments]


def _pipe(document):
    places = (0, 1, 2, 8, 9, 11, 12, 13, 14, 24, 34, 22, 32)
    rows = (dict(zip(places, cells, strict=True)) for cells in _cells(document))
    return "".join("|".join(row.get(index, "") for index in range(48)) + "\n" for row in rows)


def _csv():
    names = (
        "Relation Section FileNumber ConnHead Conn1 ConnHeadSemClass1 ConnHeadSemClass2 Conn2SemClass1 Conn2SemClass2"
    )
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [
            [*names.split(), "Arg1_RawText", "Arg2_RawText", "Arg1_SpanList", "Arg2_SpanList"],
            *(c for d in DOCUMENTS for c in _cells(d)),
        ]
    )
    return buffer.getvalue()


PDTB2 = {
    "pdtb": {f"{name[4:6]}/{name}.pdtb": _release().encode("latin-1") for name in DOCUMENTS},
    "pipe": {f"{name[4:6]}/{name}.pipe": _pipe(name).encode("latin-1") for name in DOCUMENTS},
    "csv": {"pdtb2.csv": _csv()},
}
