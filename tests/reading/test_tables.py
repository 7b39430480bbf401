import datetime
import gzip
import io
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from discourse_hf.models.splitting import split_sentences
from discourse_hf.reading import articles as reading
from discourse_hf.reading.columns import ColumnChoice
from discourse_hf.reading.decoding import decode
from discourse_hf.reading.inputs import find_inputs
from discourse_hf.reading.tables.delimited import read_delimited
from discourse_hf.reading.tables.records import BadRecord

from .helpers import BUS, MILL, articles, as_zip, read, table

HEADER = ["id", "title", "body"]
ROWS = [
    ["007", "Café opens", '"It is open," she said; twice.\n\nIt’s €5, or\tless.'],
    ["b", "", "Long. " * 30_000],
    ["c", "No text", ""],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_rows(entries):
    return [[entry.id, entry.headline, entry.text] for entry in entries]


CLEAN, LINES = table([HEADER, *ROWS]), "".join(json.dumps(row) + "\n" for row in OBJECTS)
FILES = {
    "clean.csv": CLEAN,
    "marked.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16-no-mark.csv": CLEAN.encode("utf-16-be"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "semicolons.CSV": "sep=;\n" + table([HEADER, *ROWS], ";"),
    "titled.csv": table(
        [["Articles", "", ""], ["text"], [], [" ID ", "Title", "Body"], ROWS[0], ["", "", ""], [], *ROWS[1:]]
    ),
    "joined.csv": table([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "tabs.tsv": table([HEADER, *ROWS], "\t"),
    "excel-unicode.txt": table([HEADER, *ROWS], "\t").encode("utf-16"),
    "no-extension": CLEAN,
    "lines.jsonl": LINES + "\n\n",
    "lines.json": LINES.replace("\n", "\r\n").encode("utf-16"),
    "lines.jsonl.gz": gzip.compress(LINES.encode(), mtime=0),
    "list.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "wrapped.json": json.dumps({"status": "ok", "articles": OBJECTS}),
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(tmp_path, name):
    assert as_rows(read(tmp_path, name, FILES[name])) == ROWS


def test_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist(OBJECTS), tmp_path / "a.parquet")
    assert as_rows(read(tmp_path, "a.parquet")) == ROWS


def test_workbooks(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("Data")
    for row in (["Export"], [], [*HEADER, "date"], [*ROWS[0], datetime.date(2020, 1, 2)], [], [7, "No text"]):
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    entries = read(tmp_path, "a.xlsx", columns=ColumnChoice(keep=("date",)))
    assert (as_rows(entries), entries[0].kept) == ([ROWS[0], [7, "No text", ""]], {"date": "2020-01-02"})
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="choose it with --sheet"):
        read(tmp_path, "a.xlsx")
    assert len(read(tmp_path, "a.xlsx", sheet="Data")) == 2


def test_a_tsv_without_quoting_keeps_its_quotation_marks(tmp_path):
    texts = ['"Go," she said.', '"Unclosed', 'It is 5" long"']
    assert [e.text for e in read(tmp_path, "a.tsv", "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts))] == texts


CELL = st.text('ab ,;"\t\n|é', min_size=1).filter(str.strip)


@given(st.lists(st.tuples(CELL, CELL), max_size=5), st.sampled_from(",;\t|"))
def test_whatever_csv_writes_is_read_back(rows, delimiter):
    # In a tab-separated file, a cell whose lines all look like rows is taken for a quotation mark left open.
    assume(delimiter != "\t" or not any("\t" in a + b and "\n" in a + b for a, b in rows))
    records = read_delimited(io.StringIO(table([["id", "text"], *rows], delimiter)), "a", ColumnChoice().header_score)
    assert [tuple(record.values.values()) for record in records] == rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"id": "x", "sentences": ["One. Two", "Three"]}'),
        ("a.csv", table([["id", "sentences"], ["x", '["One. Two", "Three"]']])),
        ("a.csv", table([["id", "sentences"], ["x", "['One. Two', 'Three']"]])),
        ("a.csv", "id,sentence\nx,One. Two\nx,Three\ny,Other\n"),
    ],
)
def test_ready_sentences_are_not_split_again(tmp_path, name, content):
    assert read(tmp_path, name, content)[0].article(split_sentences).sentences == ["One. Two", "Three"]


@pytest.mark.parametrize(
    ("name", "content", "headline"),
    [
        ("a.txt", "Dam opens\n\nIt opened. It works.", "Dam opens"),
        ("a.txt", "It opened.\n\nIt works.", ""),
        ("a.md", "#\xa0Will it hold?\nIt opened. It works.", "Will it hold?"),
        ("a.md", '---\ntitle: "Dam opens"\ndate: 2020\n---\nIt opened. It works.', "Dam opens"),
    ],
)
def test_headlines_of_text_files(tmp_path, name, content, headline):
    article = read(tmp_path, name, content)[0].article(split_sentences)
    assert (article.headline, [content[start:end] for start, end in article.spans]) == (
        headline,
        ["It opened.", "It works."],
    )


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.jsonl", '{"text": "A"}\n{"text": "cut\n{"text": "B"}', "line 2: not valid JSON"),
        ("a.jsonl", '{"id": 1,\n{"text": "A"}\n{"text": "B"}', "line 1: not valid JSON"),
        ("a.jsonl", '{"text": "A"}\n{"id": 2}\n{"text": "B"}', "line 2: no text"),
        ("a.jsonl", '{"text": "A"}\n{"text": null}\n{"text": "B"}', "line 2: no text"),
        ("a.jsonl", '{"text": "A"}\n' + "[" * 9999 + '\n{"text": "B"}', "line 2: not valid JSON"),
        ("a.json", '[{"text": "A"},\n{"text": "B"},\n{"text": "cu', "line 3 (item 3): not valid JSON"),
        ("a.csv", 'id,text\n1,A\n2,"open\n3,B\n', "line 3: not valid CSV"),
        ("a.csv", "id,text\n1,A\n2,one, two\n3,B\n", "line 3: 3 cells under 2 columns"),
    ],
    ids=range(8),
)
def test_one_bad_record_does_not_stop_the_rest(tmp_path, name, content, place):
    entries = read(tmp_path, name, content)
    assert [entry.text for entry in entries if not isinstance(entry, BadRecord)] == ["A", "B"]
    (bad,) = (entry for entry in entries if isinstance(entry, BadRecord))
    assert f"{name}, {place}" in str(bad)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-20], "gzip data is damaged"),
        ("a.xlsx", b"PK\3\4 cut", "not a whole .xlsx"),
        ("a.parquet", b"PAR1 cut", "not readable as Parquet"),
        ("a.txt", bytes(range(256)), "not a text file"),
    ],
    ids=range(4),
)
def test_damaged_files(tmp_path, name, content, message):
    assert message in str(read(tmp_path, name, content)[-1])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Rada miasta w Łodzi zamknęła most. Mieszkańcy są źli.", "cp1250"),
        ("Rada miasta w Łodzi zamknęła most. Mieszkańcy są źli.", "iso8859-2"),
        ("Městská rada v Plzni zavřela most přes řeku. Řidiči se zlobí, že už nemůžou.", "cp1250"),
        ("Belediye İstanbul'daki köprüyü kışın kapattı. Şoförler kızgın.", "cp1254"),
        ("Городской совет закрыл мост на всю зиму.", "cp1251"),
        ("The mayor of São Paulo said “no” at the café.", "cp1252"),
    ],
)
def test_older_encodings_are_told_and_named(tmp_path, caplog, text, encoding):
    assert read(tmp_path, "a.csv", table([["id", "text"], [1, text]]).encode(encoding))[0].text == text
    assert f"read as {encoding}. If letters look wrong, give --encoding" in caplog.text


def test_a_named_encoding(tmp_path):
    assert read(tmp_path, "a.txt", "Мост закрыт".encode("cp1251"), encoding="cp1251")[0].text == "Мост закрыт"


def test_an_article_beyond_the_limit_is_refused_not_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_ARTICLE_CHARACTERS", 10)
    assert "limit of 10 characters" in str(read(tmp_path, "a.txt", "x" * 11)[0])


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("text,body", {}, "both 'text' and 'body' could be the text. Choose one with --text-column"),
        ("key,words", {}, "Name it with --text-column. Columns: key, words"),
        ("key,words", {"text": "wrods"}, "--text-column 'wrods'. Did you mean 'words'"),
        ("date,text", {"keep": ("data",)}, "--keep 'data'. Did you mean 'date'"),
        ("text,text", {}, "two columns are named 'text'"),
    ],
)
def test_a_choice_that_the_user_must_make(tmp_path, header, columns, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, "a.csv", f"{header}\na,b\n", columns=ColumnChoice(**columns))


def test_named_columns_win(tmp_path):
    columns = ColumnChoice(text="title", id="n")
    assert as_rows(read(tmp_path, "a.csv", "n,id,title,body\n1,2,3,4\n", columns=columns)) == [["1", "", "3"]]


def test_folders_and_patterns(tmp_path, caplog):
    (tmp_path / "sub").mkdir()
    for name in ("10.txt", "2.txt", "sub/a.md", ".hidden.txt", "photo.png"):
        (tmp_path / name).write_text("x")
    (tmp_path / "out.jsonl").write_text('{"id": 1, "sentences": [{"text": "x", "start": 0, "end": 1, "label": "a"}]}')
    (tmp_path / "out.jsonl.run-record").write_text("{}")
    (tmp_path / "old.zip").write_bytes(as_zip({"out.csv": "id,text"}))
    files = find_inputs(
        [str(tmp_path), str(tmp_path / "*.txt")],
        scratch=tmp_path,
        output=tmp_path / "out.jsonl",
        is_own=lambda file: file.path.stem == "out",
    )
    assert f"which are read only if named: {tmp_path}/old.zip:out.csv\n" in caplog.text
    assert [file.name.removeprefix(f"{tmp_path}/") for file in files] == ["2.txt", "10.txt", "sub/a.md"]
    assert "passed over 1 files" in caplog.text
    for argument, message in (("*.csv", "matches no file"), ("photo.png", "Convert it")):
        with pytest.raises(ValueError, match=message):
            find_inputs([str(tmp_path / argument)], scratch=tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
def test_accents_far_into_a_file(tmp_path, encoding):
    text = "Plain words. " * 40_000 + "The café’s crème is €5. " * 10_000
    assert read(tmp_path, "a.txt", text.encode(encoding))[0].text == text


def test_an_inch_mark_does_not_close_an_open_quote(tmp_path):
    texts = ['"We shall see', "It rained.", 'It rose by 3"', "It fell."]
    assert [e.text for e in read(tmp_path, "a.tsv", "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts))] == texts


def test_a_quote_that_swallows_rows_of_valid_csv_is_remarked_on(tmp_path, caplog):
    read(tmp_path, "a.csv", table([["id", "text"], [1, "It rained.\nWe left, he said."]]))
    assert not caplog.text
    assert len(read(tmp_path, "a.csv", 'id,text\n1,"We shall see, he said.\n2,It rained.\n3,It rose by 3"\n')) == 1
    assert "a.csv, line 2: a quote runs on to line 4" in caplog.text


def test_marks_of_a_missing_value_are_no_text(tmp_path):
    first, *others = read(tmp_path, "a.csv", "title,text\nNA,It rained.\n,NA\n,nan\n,#N/A\n,None\n")
    assert (articles([first]), ["no text" in record.problem for record in others]) == (
        [("", ["It rained."])],
        [True] * 4,
    )


def test_each_of_many_open_quotes_is_one_bad_record(tmp_path):
    entries = read(tmp_path, "a.csv", "id,text\n" + 'a","He said so.\n' * 300 + "b,Whole.\n")
    assert [entry.place.split()[-1] for entry in entries[:-1]] == [str(line) for line in range(2, 302)]
    assert entries[-1].text == "Whole."


def as_xlsx(rows, formatted=()):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cell in formatted:
        workbook.active[cell].number_format = "0.0"
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


BARE = [[number, headline, " ".join(body)] for number, (headline, body) in enumerate([MILL, BUS], 2)]


def test_formatted_cells_far_away(tmp_path):
    assert articles(read(tmp_path, "a.xlsx", as_xlsx([HEADER, *BARE], ["XFD1", "A90000"]))) == [MILL, BUS]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_a_table_without_a_header(tmp_path, name):
    content = as_xlsx(BARE) if name == "a.xlsx" else table(BARE, "\t" if name == "a.tsv" else ";")
    with pytest.raises(ValueError, match=r"has no header row. Add one, or give --no-header"):
        read(tmp_path, name, content)
    # The second row holds a 3, which must not make it the header.
    for header in (True, False):
        assert articles(read(tmp_path, name, header=header, headline="2", text="3")) == [MILL, BUS]


@given(st.text(st.sampled_from("ab 5€—½é_=|\t中😀"), min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_valid_unicode_is_never_taken_for_anything_else(text, encoding):
    assert decode(text.encode(encoding), "a") == text


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
@pytest.mark.parametrize(
    "rows",
    [
        [["who", "kind", "words"], ["Lee", "Article", "The old mill reopens."], ["Kim", "Story", "It rained all day."]],
        [["who", "kind"], ["Lee", "Article"], ["Kim", "A letter to the editor"]],
        [["", "kind"], [0, "Abstract"], [1, "Abstract"]],
        [["key", "words"], ["a", "It begins here.\nText\nIt goes on for a while."]],
        [["kind"], ["Letter"], ["Story"], ["Review"]],
        [[1, "Article", "The old mill reopens."], [2, "Article", "It rained all day."]],
    ],
    ids=range(6),
)
def test_a_row_of_data_is_never_the_header(tmp_path, name, rows):
    content = as_xlsx(rows) if name == "a.xlsx" else table(rows, "\t" if name == "a.tsv" else ",")
    with pytest.raises(ValueError, match="--text-column"):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    "top",
    [
        [["My articles"], ["text", "key"]],
        [["My articles"], ["text", "2020"]],
        [["Exported", "2024-01-02"], [], ["text", "key"]],
        [["Source", "The archive", "Exported by", "Lee"], ["text", "id"]],
    ],
    ids=range(4),
)
def test_a_header_under_title_rows(tmp_path, top):
    content = table([*top, ["The old mill reopens.", 1]])
    assert [entry.text for entry in read(tmp_path, "a.csv", content)] == ["The old mill reopens."]


def test_a_data_frame_without_ids_is_numbered():
    frame = pd.DataFrame({"title": [MILL[0], BUS[0]], "text": [" ".join(MILL[1]), " ".join(BUS[1])]}, index=[7, 3])
    entries = list(reading.frame_entries(frame, reading.ReadOptions()))
    assert ([entry.id for entry in entries], articles(entries)) == ([1, 2], [MILL, BUS])
