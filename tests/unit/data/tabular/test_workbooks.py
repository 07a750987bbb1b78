"""`read_table` on workbooks."""

import datetime

import openpyxl
import pytest

from causalshift import read_table

HEADER = ["site", "mass", "count", "visit", "is_valid"]
ROWS = [
    [1, 0.1000000002, 1250, datetime.date(2024, 1, 2), True],
    ["01", -1.25, "7", datetime.date(2024, 1, 3), False],
    ["NA", 1e-30, 3, None, True],
]
EXPECTED_X = [[0.1000000002, 1250], [-1.25, 7], [1e-30, 3]]


def write_workbook(directory, **rows_by_sheet):
    workbook = openpyxl.Workbook()  # its default sheet stays empty
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path := directory / "cells.xlsx")
    return path


def test_table_is_found_below_title_and_among_other_sheets(tmp_path):
    rows = [[], [None, "site"], [], *([None, *row] for row in [HEADER, *ROWS])]
    table = read_table(write_workbook(tmp_path, notes=[["about", 3]], data=rows), env="site")
    assert (table.x.tolist(), table.columns) == (EXPECTED_X, ["mass", "count"])
    assert table.env.tolist() == ["1", "01", "NA"]
    assert table.identifiers["visit"].tolist() == ["2024-01-02", "2024-01-03", ""]


def test_several_matching_sheets_require_selection(tmp_path):
    path = write_workbook(tmp_path, old=[HEADER, ROWS[0]], new=[HEADER, *ROWS])
    with pytest.raises(ValueError, match="the sheets 'old', 'new' all have a header"):
        read_table(path, env="site")
    assert read_table(path, env="site", sheet="new").x.tolist() == EXPECTED_X
    with pytest.raises(ValueError, match="no sheet named raw, among Sheet, old, new"):
        read_table(path, env="site", sheet="raw")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("#DIV/0!", "the value is missing"),
        ("=1+1", "the value is missing"),  # a formula without a stored result
        (datetime.date(2024, 5, 1), "'2024-05-01' is not a number"),
        ("1,5", "'1,5' is not a number"),
    ],
)
def test_errors_name_sheet_row_and_column(tmp_path, value, message):
    path = write_workbook(tmp_path, data=[[], [], HEADER, *ROWS, ["a", value, 1]])
    with pytest.raises(ValueError, match=f"xlsx: sheet 'data', row 7, column mass: {message}"):
        read_table(path, env="site")
