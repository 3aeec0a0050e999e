"""A workbook reads as the CSV that its sheet shows."""

from datetime import date, datetime, time, timedelta
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from gatewright.core.case import Case
from gatewright.core.errors import InputError
from gatewright.datasets import load_dataset, load_recording, load_scores
from gatewright.datasets.saving import append_cases, save_splits
from gatewright.files.sheet_cells import shown_text

SHEET = "xl/worksheets/sheet1.xml"
HEADER = ["input", "expected"]
MOMENT = datetime(2031, 2, 3, 14, 5, 9)
SHOWN = [
    (4, "General", "4"),
    (0.1 + 0.2, "General", "0.3"),
    (123456789012345, "General", "123456789012345"),
    (True, "General", "TRUE"),
    ("00420", "@", "00420"),
    ("a_x000D_\nb", "General", "a\nb"),
    (420, "00000", "00420"),
    (1.1, "0.00", "1.10"),
    (2.675, "0.00", "2.68"),
    (0.5, "#.0#", ".5"),
    (0.125, "0%", "13%"),
    (0.755, "0.0%", "75.5%"),
    (-1234.5, "#,##0.00", "-1,234.50"),
    (1234.5, '"$"#,##0.00', "$1,234.50"),
    (-5, "#,##0_);[Red](#,##0)", "(5)"),
    (9.5, r"#,##0.00\ [$€-407]", "9.50 €"),
    (0, '_(* #,##0_);_(* \\(#,##0\\);_(* "-"_);_(@_)', "-"),
    (12345, "0.00E+00", "1.23E+04"),
    (1500000, '0.0,,"M"', "1.5M"),
    (12345678, "000-00-0000", "012-34-5678"),
    (date(2031, 2, 3), "mm-dd-yy", "2031-02-03"),
    (date(2031, 2, 3), r"dd\.mm\.yyyy", "03.02.2031"),
    (date(2031, 2, 3), "[$-409]dddd, mmmm d, yyyy;@", "Monday, February 3, 2031"),
    (MOMENT, "yyyy-mm-dd hh:mm:ss", "2031-02-03 14:05:09"),
    (time(14, 5), "h:mm AM/PM", "2:05 PM"),
    (time(0, 5, 9), "mm:ss", "05:09"),
    (timedelta(hours=30, minutes=5), "[h]:mm", "30:05"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(hidden=(), **sheets):
    """A cell is a value, or a value and its format."""
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                if isinstance(cell, tuple):
                    sheet.cell(row, column, cell[0]).number_format = cell[1]
                else:
                    sheet.cell(row, column, cell)
    book.save("cases.xlsx")
    return Path("cases.xlsx")


def patched(path, old, new):
    with ZipFile(path) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    text = members[SHEET].replace(" />", "/>").replace("<v></v>", "<v/>")
    assert old in text
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in (members | {SHEET: text.replace(old, new)}).items():
            archive.writestr(name, content)
    return path


def cases(path):
    with load_dataset(path) as dataset:
        return list(dataset)


def refusal(path):
    with pytest.raises(InputError) as caught:
        cases(path)
    return str(caught.value)


def test_cells_are_what_the_sheet_shows():
    rows = [[f"q{at}", (value, shape)] for at, (value, shape, _) in enumerate(SHOWN)]
    assert [case.expected for case in cases(workbook(Cases=[HEADER, *rows]))] == [text for *_, text in SHOWN]


@given(st.integers(-(10**13), 10**13))
def test_cents_are_shown_exactly(cents):
    text = shown_text(cents / 100, "#,##0.00")
    assert int(text.replace(",", "").replace(".", "")) == cents


def test_the_same_cases_as_its_csv():
    header = [None, "ID", "Input", "Expected output", "critical", "topic"]
    rows = [
        ["Refund cases"],
        [],
        header,
        [None, 1, "a\nb", 4, True, "x"],
        [],
        [None, 2, "c", (None, "0.0")],
        header,
    ]
    path = workbook(Notes=[["Read me"]], Empty=[], Cases=rows, Old=[HEADER, ["q"]], hidden=["Old"])
    Path("cases.csv").write_text('id,input,expected,critical,topic\n1,"a\nb",4,TRUE,x\n2,c,,,\n')
    assert cases(path) == cases(Path("cases.csv"))
    assert cases(patched(workbook(Cases=rows), 'ref="A1:F7"', 'ref="A1:A1"')) == cases(Path("cases.csv"))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [('<c r="B2"><f>1+1</f><v>2</v>', "2"), ('<c r="B2" t="str"><f>T(1)</f><v/>', None)],
)
def test_a_formula_is_its_saved_value(stored, expected):
    path = patched(workbook(Cases=[HEADER, ["q", "=1+1"]]), '<c r="B2"><f>1+1</f><v/>', stored)
    assert cases(path)[0].expected == expected


@pytest.mark.parametrize("stored", ["<v/>", "<v>0</v>"])
def test_a_formula_that_was_never_calculated(stored):
    path = patched(workbook(Cases=[HEADER, ["a", 0], ["q", "=1+1"]]), "<v/>", stored)
    assert "row 3: the formula in cell B3 has never been calculated" in refusal(path)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([HEADER, ["a\nb"], [], [None, "x"]], "cases.xlsx, sheet 'Cases', row 4: this case has no input"),
        ([HEADER, ["q", "a", None, "note"]], "row 2: column D has a value, but no name"),
        ([HEADER, ["q", (0.5, "# ?/?")]], "row 2: the number format of cell B2 is not supported"),
        ([["question", "expected"], ["q", "a"]], "sheet 'Cases', row 1: there is no 'input' column"),
        ([], "the workbook has no rows"),
    ],
)
def test_errors_name_sheet_and_row(rows, message):
    assert message in refusal(workbook(Cases=rows))


def test_no_sheet_is_guessed():
    assert "'A', 'B'" in refusal(workbook(A=[HEADER, ["a"]], B=[HEADER, ["b"]]))


def test_a_suite_names_its_sheet(project):
    path = workbook(A=[HEADER, ["a", "a"]], B=[HEADER, ["b", "b"]])
    ran = project.suite(dataset={"path": str(path), "sheet": "B"}, candidate={"command": "cat"}).run()
    assert (ran.code, ran.trial["output"]) == (0, "b")


def test_scores_and_recordings():
    header = ["id", "score", "output"]
    path = workbook(Old=[header, [1, False, "x"]], New=[header, [1, (0.75, "0%"), 4]], hidden=["New"])
    assert (load_scores(path)["1"][0].score, load_scores(path, "New")["1"][0].score) == (0, 0.75)
    with load_recording(path) as recording:
        assert recording.answer("1", 0).output == "x"
    with pytest.raises(InputError, match="Valid names: New, Old"):
        load_scores(path, "Neww")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</sheetData>", " " * 20_000_000 + "</sheetData>", "unpacked, this is larger"),
        ("</sheetData>", "", "not a whole .xlsx workbook"),
        ("<worksheet", '<!DOCTYPE w [<!ENTITY a "b">]><worksheet', "not a whole .xlsx workbook"),
        ("</sheetData>", '<row r="99999999999"/></sheetData>', "goes past 1,048,576 rows"),
    ],
    ids=["swelling", "cut off", "entities", "endless"],
)
def test_damaged_workbooks(old, new, message):
    assert message in refusal(patched(workbook(Cases=[HEADER, ["q", "a"]]), old, new))


@pytest.mark.parametrize(("name", "message"), [("a.xls", "Save it as .xlsx"), ("a.xlsx", "has a password")])
def test_other_files(name, message):
    assert "no such file" in refusal(Path("absent.xlsx"))
    Path(name).write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
    assert message in refusal(Path(name))


def test_a_workbook_is_never_rewritten():
    path = workbook(Cases=[HEADER, ["q", "a"]])
    before = path.read_bytes()
    with load_dataset(path) as dataset:
        with pytest.raises(InputError, match="would rewrite a workbook"):
            save_splits(dataset, path, {0: "dev"}, path)
        with pytest.raises(InputError, match="would rewrite a workbook"):
            append_cases(dataset, path, [Case("new", "r")])
    assert path.read_bytes() == before
