import random
from datetime import date, timedelta

import pytest
from openpyxl.utils.datetime import to_excel

from discourse_hf.reading.dates import day_of, first_day, periods_of


def periods(cells, period="month", date_format=None):
    return list(periods_of(dict.fromkeys(cells, "here"), period, date_format).values())


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-31", "2024/3/31", "20240331", "20240331235900", "2024-03", "2024-03-31T23:59:00.5-05:00"),
        *("2024-03-31 23:59:00+00", "31.03.2024", "3/31/2024 11:59 PM", "March 31st, 2024", "31-Mar-2024"),
        *("Sun, 31 Mar 2024 23:59:00 GMT", "Sun Mar 31 23:59:00 +0000 2024", "March 2024", "03/03/2024"),
        "5 March 2024 at 10:00",
        *("5 März 2024", "mardi 5 mars 2024", "5 de marzo de 2024", "5 maart 2024", "2024年3月5日"),
    ],
)
def test_usual_spellings(cell):
    assert periods([cell]) == ["2024-03"]


@pytest.mark.parametrize(
    ("period", "name", "start"),
    [
        ("year", "2021", "2021-01-01"),
        ("quarter", "2021-Q1", "2021-01-01"),
        ("month", "2021-01", "2021-01-01"),
        ("week", "2020-W53", "2020-12-28"),
    ],
)
def test_periods(period, name, start):
    assert periods(["2021-01-02"], period) == [name]
    assert first_day(name).isoformat() == start


def test_the_order_of_day_and_month_needs_evidence_or_a_format(caplog):
    assert periods(["01/02/2024"], "year") == ["2024"]
    assert periods(["01/02/2024", "2024-05-06"], date_format="%m/%d/%Y") == ["2024-01", "2024-05"]
    assert periods(["01/02/2024", "25/03/2024"]) == ["2024-02", "2024-03"]
    assert "day first, as in 25/03/2024" in caplog.text


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"], "here: '01/02/2024' could have the day or the month first.*--date-format"),
        (["25/03/2024", "03/25/2024", "01/02/2024"], "day or the month first"),
        (["5. listopada 2021."], r"depends on the language \(November in pl, October in hr\)"),
        (["5 März 2021", "5 set 2021"], "no one language reads"),
        (["2021-W13"], "does not give the month"),
        (["2024"], "does not give the month"),
        *(
            ([cell], "cannot be read as a date")
            for cell in ("2024-02-30", "2024-13-01", "1/2/24", "2021-W54", "1711929540", "soon")
        ),
    ],
)
def test_what_is_not_certain_is_refused(cells, message):
    with pytest.raises(ValueError, match=message):
        periods(cells)


@pytest.mark.parametrize(
    ("cells", "months"),
    [
        (["5 set 2021", "6 ago 2021", "2021-01-02"], [9, 8, 1]),
        (["5 ago 2021"], [8]),
        (["5 Mart 2021"], [3]),
        (["5 okt 2021", "7 mei 2021"], [10, 5]),
        (["mar. 5 oct. 2021"], [10]),
        (["5. listopada 2021.", "3. ožujka 2021."], [10, 3]),
        (["5 listopada 2021", "3 marca 2021"], [11, 3]),
        (["2021-W09", "2021W101", "2021-W13-5"], [3, 3, 4]),
        (["2021. március 5.", "2021. 04. 06."], [3, 4]),
    ],
)
def test_one_language_reads_the_whole_column(cells, months):
    assert periods(cells) == [f"2021-{month:02}" for month in months]


def test_weeks_and_quarters_keep_their_names():
    assert periods(["2021-W09"], "week") == ["2021-W09"]
    assert periods(["2021-Q4", "Q1 2021", "2021Q2"], "quarter") == ["2021-Q4", "2021-Q1", "2021-Q2"]


def test_excels_serial_numbers():
    days = [date(1930, 1, 1) + timedelta(number) for number in random.Random(0).sample(range(40_000), 200)]
    assert periods([f"{to_excel(day):g}" for day in days]) == [f"{day:%Y-%m}" for day in days]
    assert periods(["44260.75", "01/04/2021"], date_format="%d/%m/%Y") == ["2021-03", "2021-04"]


def test_a_single_date_is_read_only_where_the_languages_agree():
    assert [day_of(text) for text in ("5 set 2021", "5 listopada 2021")] == ["2021-09-05", None]
