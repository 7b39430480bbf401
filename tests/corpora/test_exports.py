import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.corpora.formats.standoff import COUNTINGS, Mark, convert_offsets
from discourse_hf.reading.errors import CorpusError

from .test_own_corpus import read

SENTENCES = ["The mill turns 🎉🎉🎉.", "A flood stopped it.", "Flour is due."]
ROLES = [["now"], ["past"], ["future"]]
PLAIN = " ".join(SENTENCES)


def counted(text, counting):
    wide, joined = COUNTINGS[counting]
    text = text.replace("\r\n", "\n") if joined else text
    return len(text.encode("utf-16-le")) // 2 if wide else len(text)


def spans(text=PLAIN, counting="characters"):
    ends = [(text.index(sentence), text.index(sentence) + len(sentence)) for sentence in SENTENCES]
    return [
        {
            "start": counted(text[:start], counting),
            "end": counted(text[:end], counting),
            "text": text[start:end],
            "labels": role,
        }
        for (start, end), role in zip(ends, ROLES, strict=True)
    ]


def task(text=PLAIN, key="annotations", **controls):
    result = [{"from_name": name, "value": value} for name, values in controls.items() for value in values]
    return {"id": 1, "data": {"text": text}, key: [{"result": result}]}


def labels(name, folder, records, **options):
    ((_, found),) = read(name, folder, {"a.json": json.dumps(records)}, **options)
    return found


@pytest.mark.parametrize("counting", COUNTINGS)
def test_every_way_to_count_offsets(tmp_path, counting):
    text = "\r\n\r\n\r\n".join(SENTENCES)
    assert labels("label_studio", tmp_path, [task(text, role=spans(text, counting))]) == ROLES
    bare = [[span["start"], span["end"], *span["labels"]] for span in spans(text, counting)]
    assert labels("doccano", tmp_path, [{"text": text, "label": bare}], task_type="multilabel") == ROLES


@given(st.lists(st.sampled_from(["a", "😀", "\r\n", "\n"])), st.integers(0, 9), st.sampled_from(list(COUNTINGS)))
def test_an_offset_is_counted_back(pieces, count, counting):
    before = "".join(pieces[:count])
    mark = Mark("x", [(0, counted(before, counting))], None, "")
    assert convert_offsets([mark], "".join(pieces), counting)[0].spans == [(0, len(before))]


def test_offsets_that_fit_in_two_ways_are_refused(tmp_path):
    records = [{"text": "😀😀😀😀 Go. No. Then more.", "label": [[9, 12, "x"]]}]
    with pytest.raises(CorpusError, match=r"UTF-16.* Set offsets to characters or utf-16"):
        labels("doccano", tmp_path, records)
    assert labels("doccano", tmp_path, records, offsets="utf-16") == [["x"], None, None]


@pytest.mark.parametrize(
    ("records", "remark"),
    [
        ([task(role=spans(), topic=[{"choices": ["Local"]}])], "1 choices for a whole document under 'topic'"),
        ([task(key="completions", role=spans())], ""),
        ([{"id": 1, "text": PLAIN, "role": spans(), "annotator": 1}], ""),
        ([{"id": 1, "text": PLAIN, "label": spans()[:n]} for n in (3, 1)], "1 further annotations"),
    ],
)
def test_label_studio(tmp_path, records, remark, caplog):
    assert labels("label_studio", tmp_path, records) == ROLES
    assert remark in caplog.text


def test_two_controls_with_spans_are_never_mixed(tmp_path):
    records = [task(role=spans()[:2], entity=spans()[2:])]
    with pytest.raises(CorpusError, match=r"'role' and 'entity'.* label_column"):
        labels("label_studio", tmp_path, records)
    with pytest.raises(CorpusError, match="Did you mean 'role'"):
        labels("label_studio", tmp_path, records, label_column="roles")
    assert labels("label_studio", tmp_path, records, label_column="role") == [*ROLES[:2], None]


def test_a_path_is_not_a_text(tmp_path):
    with pytest.raises(CorpusError, match="'text' holds the path of an uploaded file"):
        labels("label_studio", tmp_path, [task("/data/upload/1/ab-my mill.txt", role=[{"choices": ["x"]}])])


def test_labels_joined_by_a_hash(tmp_path):
    files = {"a.csv": "id,text,label\n1,A.,Past#Now\n1,B.,C#\n1,C.,#lede\n1,D.,C##Now\n"}
    assert read("table", tmp_path, files, task_type="multilabel")[0][1] == [
        ["past", "now"],
        ["c#"],
        ["#lede"],
        ["c#", "now"],
    ]


def test_na_is_an_empty_cell_unless_it_is_asked_for(tmp_path, caplog):
    files = {"a.csv": "id,text,label\n1,A.,now\n1,B.,NA\n"}
    assert read("table", tmp_path, files)[0][1] == [["now"], None]
    assert "1 labels NA" in caplog.text
    assert read("table", tmp_path, files, labels="now,NA")[0][1] == [["now"], ["na"]]


def test_a_table_of_tags_own_output_or_without_a_header(tmp_path, caplog):
    files = {"a.csv": "id,sentence,text,start,end,label\nm,3,'- C.,9,13,past\nb,1,D.,0,2,now\nm,1,A.,0,2,now\n"}
    assert read("table", tmp_path, files) == [(["A.", "- C."], [["now"], ["past"]]), (["D."], [["now"]])]
    assert "m lacks sentence 2" in caplog.text
    columns = {"id_column": 1, "text_column": 2, "label_column": 3}
    assert read("table", tmp_path, {"a.csv": "2,A.,x\n2,B.,y\n"}, header=False, **columns) == [
        (["A.", "B."], [["x"], ["y"]])
    ]
