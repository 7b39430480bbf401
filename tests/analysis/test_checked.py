import openpyxl
import pandas as pd
import pytest

from discourse_hf import load_corpus, sample, shares, to_frame
from discourse_hf.corpora.schema import named_rows
from discourse_hf.results.checked import read_checked
from discourse_hf.results.checked_labels import documents_in
from discourse_hf.results.frames import article_key

from .archives import first_format, make_archive

ARCHIVE = make_archive(40, ids=["007", "1234567890123456789", "1234567890123456780", "2024-01-02", "=x"])
FRAME = to_frame(ARCHIVE.articles)
CHECKED = ARCHIVE.coded(sample(FRAME, 36, by="outlet"))


def test_a_file_of_the_first_format_still_opens(tmp_path):
    rest = 'Dam opens,{key},outlet,Post,15,multiclass,"[""main_event"", ""evaluation""]"'.format(key=article_key("a1"))
    (tmp_path / "check.csv").write_text(
        "id,sentence,text,checked_label,headline,article_key,drawn_by,stratum,stratum_articles,task_type,choices\n"
        f"a1,2,It was late.,,{rest}\na1,1,'- The dam opened.,Main event,{rest}\n"
    )
    file = read_checked(tmp_path / "check.csv")
    assert article_key("a1") == "a9f6566910330ed1b"
    (book,) = file.codebooks
    assert (book.labels, book.multilabel, file.drawn_by) == (("main_event", "evaluation"), False, ("outlet",))
    sentences, labels = ["- The dam opened.", "It was late."], [["main_event"], None]
    assert list(documents_in([file])) == [
        {"id": "a1", "headline": "Dam opens", "sentences": sentences, "labels": labels}
    ]


def test_sorted_retyped_and_saved_by_excel_with_its_ids_mangled(tmp_path):
    mangled = {"007": "7", "1234567890123456789": "1,23457E+18", "1234567890123456780": "1,23457E+18", "=x": "#NAME?"}
    typed = CHECKED["checked_label"].str.replace("_", " ").str.capitalize() + " "
    saved = CHECKED.assign(checked_label=typed, id=CHECKED["id"].replace(mangled), notes="").sort_values(
        "checked_label"
    )
    saved.rename(columns=str.title).to_csv(tmp_path / "check.csv", sep=";", encoding="cp1252", index=False)
    pd.testing.assert_frame_equal(shares(FRAME, checked=tmp_path / "check.csv"), shares(FRAME, checked=CHECKED))
    assert len({document["id"] for document in documents_in([read_checked(tmp_path / "check.csv")])}) == 36


def test_a_half_done_workbook_reports_and_leaves_out_its_partly_checked_article(tmp_path, caplog):
    path = tmp_path / "check.xlsx"
    ids = sample(FRAME, 36, by="outlet", output=path)["id"]
    whole = CHECKED[ids.isin(ids.unique()[:14])]
    workbook = openpyxl.load_workbook(path)
    for row in range(len(whole) + 2):
        workbook["sentences"].cell(row + 2, 5, CHECKED["checked_label"][row])
    workbook.save(path)
    pd.testing.assert_frame_equal(shares(FRAME, checked=path), shares(FRAME, checked=whole))
    assert f"Partly checked articles do not correct the shares (1): {ids.unique()[14]!r}." in caplog.text
    assert "not checked yet: 21 of 36" in caplog.text


def test_accents_and_numbers_as_other_programs_write_them():
    saved = CHECKED.assign(text=CHECKED["text"].str.normalize("NFD"), sentence=CHECKED["sentence"].map("{:.1E}".format))
    pd.testing.assert_frame_equal(shares(FRAME, checked=saved), shares(FRAME, checked=CHECKED))


def test_deleted_rows_make_an_article_partly_checked(caplog):
    shares(FRAME, checked=CHECKED.iloc[:-1])
    assert "Partly checked articles do not correct the shares (1)" in caplog.text


def test_a_file_without_its_design_needs_it_stated():
    bare = CHECKED[["id", "sentence", "checked_label"]]
    for lost in (bare, CHECKED.drop(columns="design"), first_format(CHECKED).drop(columns="stratum_articles")):
        with pytest.raises(ValueError, match=r"does not say how .*--design articles"):
            shares(FRAME, checked=lost)
    pd.testing.assert_frame_equal(shares(FRAME, checked=bare, design="articles:outlet"), shares(FRAME, checked=CHECKED))
    with pytest.raises(ValueError, match="row 1: unknown label 'lede'"):
        shares(FRAME, checked=bare.assign(checked_label="Lede"), design="articles")


def test_a_workbook_with_two_coders_sheets_is_read_by_the_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "both.xlsx") as workbook:
        for name in ("first", "second"):
            CHECKED.assign(id="").to_excel(workbook, sheet_name=name, index=False)
    with pytest.raises(ValueError, match="--sheet"):
        shares(FRAME, checked=path)
    pd.testing.assert_frame_equal(shares(FRAME, checked=path, sheet="second"), shares(FRAME, checked=CHECKED))
    assert len(load_corpus("checked", path, sheet="first")["train"]) == 36


def test_rounds_of_partly_labelled_articles_train_together_and_the_later_label_wins(tmp_path):
    first, second = (ARCHIVE.coded(sample(FRAME, sentences=count)) for count in (20, 40))
    second["checked_label"] = second["checked_label"].where(second.index >= first["drawn"].idxmax() + 1, "")
    first.loc[first["drawn"].idxmax() + 1 :, "checked_label"] = first["drawn"].map({True: "evaluation", False: ""})
    first.assign(checked_at="2030-01-01T00:00:00Z").to_csv(tmp_path / "z.csv", index=False)
    second.assign(checked_at="2030-01-02T00:00:00Z").to_csv(tmp_path / "a.csv", index=False)
    rows = named_rows(load_corpus("checked", tmp_path)["train"])
    found = {text: labels for row in rows for text, labels in zip(row["sentences"], row["labels"], strict=True)}
    assert found == {row.text: ARCHIVE.truth[row.text] if row.drawn else None for row in second.itertuples()}


def test_a_sample_of_other_texts_is_refused_in_any_script_and_a_garbled_one_is_not():
    cyrillic = str.maketrans("abcdefghijklmnopqrstuvwxyz0123456789CéT", "абвгдежзиклмнопрстуфхцчшщыэюяйёъьђѓєЧЖЗ")
    frame = FRAME.assign(text=FRAME["text"].str.translate(cyrillic))
    checked = CHECKED.assign(text=CHECKED["text"].str.translate(cyrillic))
    garbled = checked.assign(text=checked["text"].str.encode("cp1252", "replace").str.decode("cp1252"))
    pd.testing.assert_frame_equal(shares(frame, checked=garbled), shares(FRAME, checked=CHECKED))
    with pytest.raises(ValueError, match="Give the tagged file that the sample was drawn from"):
        shares(frame.assign(text=frame["text"] + "ю"), checked=checked)


def test_multilabel_cells():
    drawn = sample(to_frame(make_archive(1, multilabel=True).articles), 1).head(5)
    cells = ["Evaluation; main event", "None", "", "NA", "evaluation|evaluation"]
    (document,) = documents_in([read_checked(drawn.assign(checked_label=cells))])
    assert document["labels"] == [["evaluation", "main_event"], [], None, None, ["evaluation"]]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("checked_label", "Main evnt", "check.csv, line 4: unknown label 'Main evnt'. Did you mean 'main_event'"),
        ("checked_label", "none", "line 4: unknown label 'none'"),
        ("checked_label", "evaluation, main event", "line 4: .* is 2 labels"),
        ("sentence", "1", "line 4: sentence 1 of .* is also on .*line 2"),
        ("sentence", "2.5", "line 4: the sentence's number"),
        ("sentence", "99", "line 4: the frame has no sentence 99"),
        ("article_key", "b", "line 4: the frame has no article"),
        ("drawn_by", "date", "differ in drawn_by"),
        ("text", CHECKED["text"][1], "line 4 reads"),
    ],
)
def test_a_wrong_cell_is_refused_with_its_row(tmp_path, column, cell, message):
    checked = CHECKED.astype(str)
    checked.loc[2, column] = cell
    checked.to_csv(tmp_path / "check.csv", index=False)
    with pytest.raises(ValueError, match=message):
        shares(FRAME, checked=tmp_path / "check.csv")


@pytest.mark.parametrize(
    ("checked", "message"),
    [
        (CHECKED.assign(checked_label=None), "no sentence has been checked"),
        (FRAME, "has no column checked_label"),
        (CHECKED.assign(text=CHECKED["text"].to_numpy()[::-1]), "sort all of its columns together"),
        ([CHECKED, ARCHIVE.coded(sample(FRAME, 20))], "drawn with different --by"),
        (CHECKED.assign(design=CHECKED["design"].shift()), "row 1: design is empty"),
        (CHECKED.assign(design='{"turn":"1"}'), "row 1: design is not as sample wrote it"),
        (CHECKED.assign(design='{"for_training":true}'), "picked for training"),
        (
            CHECKED.replace({"checked_label": {"evaluation": ""}}).assign(choices='["main_event", "current_context"]'),
            "has the label 'evaluation', which the coder of .* could not choose",
        ),
    ],
)
def test_a_wrong_file_is_refused(checked, message):
    with pytest.raises(ValueError, match=message):
        shares(FRAME, checked=checked)
