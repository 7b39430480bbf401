import random
import textwrap

import pytest

from discourse_hf.reading.documents import pdf
from discourse_hf.reading.documents.page_layout import running_text

from .helpers import as_pdf, read, table

WORDS = ["lease", "tenant", "notice", "repair", "garden", "hearing", "permit", "of", "the", "under", "was", "refused"]
SCAN = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def judgment(seed):
    """Return random paragraphs, and their wrapped lines on pages of 12."""
    rng = random.Random(seed)

    def sentence():
        return " ".join(rng.choices(WORDS, k=rng.randint(8, 25))).capitalize() + "."

    paragraphs = [" ".join(sentence() for _ in range(rng.randint(2, 5))) for _ in range(rng.randint(6, 12))]
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 60, initial_indent=" " * 5)]
    return paragraphs, [lines[start : start + 12] for start in range(0, len(lines), 12)]


def placed(lines, step=24):
    return [
        (90 + 7.2 * (len(line) - len(line.lstrip())), 700 - step * row, 12, line.strip())
        for row, line in enumerate(lines)
    ]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("margin", ["none", "line numbers", "line numbers drawn first", "letters on the right"])
def test_a_pdf_gives_its_paragraphs_and_nothing_else(tmp_path, seed, margin):
    paragraphs, pages = judgment(seed)
    printed = []
    for number, lines in enumerate(pages, 1):
        body = placed(lines, 14 if seed % 2 else 24)
        numbers = [(50, y, 12, str(row)) for row, (_, y, _, _) in enumerate(body, 1)]
        if margin == "line numbers":
            body = [piece for pair in zip(numbers, body, strict=True) for piece in pair]
        elif margin == "line numbers drawn first":
            body = numbers + body
        elif margin == "letters on the right":
            body.insert(1, (560, body[0][1], 12, "A"))
        printed.append([(200, 750, 10, f"Pell v. Oster, page {number}"), *body, (300, 40, 12, f"- {number} -")])
    (entry,) = read(tmp_path, "a.pdf", as_pdf(printed))
    assert (entry.headline, entry.extracted, entry.text.split("\n\n")) == ("", True, paragraphs)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("layout", ["pages", "double spacing", "line numbers", "lost page breaks"])
def test_extracted_text_gives_its_paragraphs_and_nothing_else(tmp_path, seed, layout):
    paragraphs, pages = judgment(seed)
    if layout == "pages":
        text = "\f".join(
            f"{'PELL v. OSTER':^60}\n\n" + "\n".join(page) + f"\n\n{n:^60}\n" for n, page in enumerate(pages, 1)
        )
    elif layout == "line numbers":
        text = "\n".join(f"{row:3}   {line}" for page in pages for row, line in enumerate([*page, ""][:12], 1))
    else:
        numbers = [f"{n:^60}" if layout == "lost page breaks" else "" for n in range(1, len(pages) + 1)]
        text = "\n\n".join(line for page, n in zip(pages, numbers, strict=True) for line in [*page, n] if line) + "\n\n"
    (entry,) = read(tmp_path, "a.txt", text)
    assert (entry.extracted, entry.text.split("\n\n")) == (True, paragraphs)
    assert read(tmp_path, "a.csv", table([["text"], [text]]), keep=("text",))[0].kept == {"text": entry.text}


@pytest.mark.parametrize(
    "text",
    [
        "Dam opens\n\nIt opened on Monday after four years of work by the council.\n\nIt works.\n",
        "The league table after the last matches of the season:\n\n" + "".join(f"{n} Club {n}\n" for n in range(1, 9)),
        "".join(f"{n} The tenant appeals against the order that the judge made.\n\n" for n in range(1, 9)),
        "The tenant must do each of these things before he leaves:\n\na) pay the rent that is due to the landlord\n\n"
        "b) return the keys to the office of the agent\n\nc) clean the flat.",
        "The mill reopens in March, says the council.\nVolunteers mended its wheel.\n\fFlour goes on sale.",
        "see you at six\n\nok\n\nbring the keys\n\nwill do",
        "\n".join(judgment(0)[1][0]),
    ],
    ids=["article", "ranking", "numbered paragraphs", "list", "whole lines", "chat", "wrapped"],
)
def test_other_text_keeps_its_offsets(text):
    assert running_text(text) is None


def test_footnotes_follow_the_body_and_cut_no_sentence(tmp_path):
    first = placed(
        [
            "The permit was refused by the town council.1 The owner then",
            "appealed to the county court, which heard the case in the",
        ]
    )
    notes = [(90, 100, 9, "1 The council gave no reasons, although the owner had asked for")]
    second = [*placed(["spring and found for him on each of the three points."]), (90, 100, 9, "them in writing.")]
    (entry,) = read(tmp_path, "a.pdf", as_pdf([first + notes, second]))
    body, note = entry.text.split("\n\n")
    assert body.endswith("heard the case in the spring and found for him on each of the three points.")
    assert note == "1 The council gave no reasons, although the owner had asked for them in writing."


def test_a_cut_word_is_spelt_as_elsewhere(tmp_path):
    lines = [
        "The landlord of the two-storey house wrote to the land-",
        "lord of the next house, which is another old two-",
        "storey one, in May.",
    ]
    assert read(tmp_path, "a.pdf", as_pdf([placed(lines)]))[0].text == (
        "The landlord of the two-storey house wrote to the landlord of the next house, which is another old "
        "two-storey one, in May."
    )


def test_a_title_stays_and_a_watermark_goes(tmp_path):
    watermark = "BT /F 60 Tf .7 .7 -.7 .7 150 300 Tm (DRAFT) Tj ET\n"
    title = "BT /F 18 Tf 200 700 Td (Pell v. Oster) Tj ET\n"
    title += "BT /F 12 Tf 90 650 Td (The appeal is dismissed with costs.) Tj ET"
    (entry,) = read(tmp_path, "no-extension", as_pdf([watermark + title]))
    assert (entry.headline, entry.text[entry.start :].strip()) == (
        "Pell v. Oster",
        "The appeal is dismissed with costs.",
    )


def test_a_page_that_is_stored_sideways(tmp_path):
    paragraphs, pages = judgment(0)
    turned = [
        "\n".join(f"BT /F 12 Tf 0 1 -1 0 {750 - y} {x} Tm ({text}) Tj ET" for x, y, _, text in placed(page))
        for page in pages
    ]
    assert read(tmp_path, "a.pdf", as_pdf(turned, page_options="/Rotate 90"))[0].text.split("\n\n") == paragraphs


PAGE = placed(["The appeal is dismissed."])
LOCK = f"/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_pdf([SCAN]), "no text layer: 1 of its 1 pages are scanned images"),
        (as_pdf([f"{SCAN} BT /F 9 Tf 90 770 Td (Filed 3 May) Tj ET"]), "scanned images"),
        (as_pdf([""]), "its pages are empty"),
        (as_pdf([PAGE], LOCK), "encrypted"),
        (as_pdf([PAGE])[:150], "damaged"),
        (b"<html>Please log in</html>", "no PDF"),
        (b"", "damaged"),
    ],
    ids=["scan", "stamped scan", "empty", "encrypted", "cut", "web page", "no bytes"],
)
def test_a_pdf_that_cannot_be_read_is_a_bad_record(tmp_path, content, cause):
    (record,) = read(tmp_path, "a.pdf", content)
    assert cause in record.problem


def test_a_few_scanned_pages_are_named(tmp_path, caplog):
    assert read(tmp_path, "a.pdf", as_pdf([PAGE, SCAN]))[0].text == "The appeal is dismissed."
    assert "without a text layer, and are not read: 2" in caplog.text


def test_too_many_pages_are_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf, "_lines", None)
    (record,) = read(tmp_path, "a.pdf", as_pdf([PAGE] * (pdf.MAX_PAGES + 1)))
    assert "has 1,001 pages, beyond the limit of 1,000" in record.problem


def test_running_heads_with_a_date_are_not_taken_for_several_articles(tmp_path):
    paragraphs, pages = judgment(1)
    heads = (f"March 3, 2021\nPage {number} of {len(pages)}\n\n" for number in range(1, len(pages) + 1))
    text = "\f".join(head + "\n".join(page) for head, page in zip(heads, pages, strict=True))
    assert read(tmp_path, "a.txt", text)[0].text.split("\n\n") == paragraphs


def test_two_columns_with_a_footnote_under_the_first(tmp_path):
    left = ["The permit was refused.1 The", "owner then appealed to the", "county court, which heard the"]
    right = ["case in the spring and found", "for him on all three points."]
    page = [
        *((60, 700 - 14 * row, 12, line) for row, line in enumerate(left)),
        (60, 100, 9, "1 No reasons were given."),
        *((320, 700 - 14 * row, 12, line) for row, line in enumerate(right)),
    ]
    assert read(tmp_path, "a.pdf", as_pdf([page]))[0].text == " ".join(left + right) + "\n\n1 No reasons were given."
