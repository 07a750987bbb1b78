"""`SeriesReader.read_file` on equivalent text dialects and on malformed files."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalshift.data.fmri_series import SeriesReader
from causalshift.data.tabular.raw_table import TableError
from causalshift.data.tabular.text import MAX_TEXT_BYTES

COLUMN_NAMES = ["PRC", "CA3/DG"]
CANONICAL_CSV = "day,PRC,CA3/DG\nNA,0.5,-1.25\n01,1091.5,3\n1,2e-3,4.125\n"
DECIMAL_COMMA_CSV = CANONICAL_CSV.replace(",", ";").replace(".", ",")

EQUIVALENT_TEXTS = {
    "canonical": CANONICAL_CSV,
    "semicolons": CANONICAL_CSV.replace(",", ";"),
    "tabs": CANONICAL_CSV.replace(",", "\t"),
    "aligned": CANONICAL_CSV.replace(",", "   ").replace("\n", " \n "),
    "padded": CANONICAL_CSV.replace(",", " , "),
    "decimal commas": DECIMAL_COMMA_CSV,
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', DECIMAL_COMMA_CSV).replace(";", ","),
    "thousands": DECIMAL_COMMA_CSV.replace("1091", "1.091"),
    "quoted thousands": CANONICAL_CSV.replace("1091.5", '"1,091.5"'),
    "thousands after a no-break space": DECIMAL_COMMA_CSV.replace("1091", "1\u00a0091"),
    "plus sign": CANONICAL_CSV.replace("0.5", "+.5"),
    "minus sign": CANONICAL_CSV.replace("-1", "−1"),
    "byte-order mark and CRLF": "\ufeff" + CANONICAL_CSV.replace("\n", "\r\n"),
    "letter case": CANONICAL_CSV.replace("day,PRC,CA3/DG", "Day,prc,ca3_dg"),
    "empty rows": CANONICAL_CSV.replace("\n", "\n\n,,\n"),
    "title": 'Resting state; "PRC, day 1\n\n' + CANONICAL_CSV,
    "commented header": "# " + CANONICAL_CSV,
    "trailing separators": CANONICAL_CSV.replace("\n", ",\n"),
    "index": ",day,PRC,CA3/DG\n0,NA,0.5,-1.25\n1,01,1091.5,3\n2,1,2e-3,4.125",
    "other order": 'CA3/DG,note,PRC,day\n-1.25,"a,\nb",0.5,NA\n3,,1091.5,01\n4.125,x,2e-3,1\n',
}

INVALID_TEXTS = {
    "empty cell": (CANONICAL_CSV.replace("1091.5", ""), "line 3, column PRC: the value is missing"),
    "NaN": (CANONICAL_CSV.replace("4.125", "NaN"), "line 4, column CA3/DG: the value is missing"),
    "infinite": (CANONICAL_CSV.replace("0.5", "-Inf"), "line 2, column PRC: '-Inf' is infinite"),
    "overflow": (CANONICAL_CSV.replace("0.5", "1e999"), "line 2, column PRC: '1e999' is infinite"),
    "text": (
        "Title\n\n" + CANONICAL_CSV.replace("0.5", "1_0"),
        "line 4, column PRC: '1_0' is not a",
    ),
    "no label": (CANONICAL_CSV.replace("NA", ""), "line 2, column day: the label is missing"),
    "mixed decimal marks": (
        DECIMAL_COMMA_CSV.replace("4,125", "4.125"),
        "line 4, column CA3/DG: '4.125' is not a",
    ),
    "ambiguous comma": ("day\tPRC\tCA3/DG\na\t987\t1,012\n", "line 2, column CA3/DG: '1,012' may"),
    "ambiguous point": ("day;PRC;CA3/DG\na;987;1.012\n", "line 2, column CA3/DG: '1.012' may"),
    "unquoted decimal commas": (
        CANONICAL_CSV.replace(".", ","),
        "line 2 has 5 cells, but the header has 3",
    ),
    "short row": (CANONICAL_CSV.replace(",3\n", "\n"), "line 3 has 2 cells"),
    "unclosed quote": (
        'day,PRC,CA3/DG,note\na,1,2,"x\na,3,4,y\n',
        "line 2: unexpected end of data",
    ),
    "summary": ("t,day,PRC,CA3/DG\n1,a,1,2\nMean,a,1,2\n", "line 3 is a summary ('Mean')"),
    "duplicate column": (
        CANONICAL_CSV.replace("day", "day,prc"),
        "line 1: 2 columns are named PRC",
    ),
    "no column": (CANONICAL_CSV.replace("CA3/DG", "CA3"), "no column named CA3/DG. "),
    "no header": (CANONICAL_CSV.partition("\n")[2], "no column named PRC, CA3/DG, day"),
    "no rows": ("day,PRC,CA3/DG\n", "no rows below the header on line 1"),
    "empty": ("", "no column named PRC"),
}


def write_and_read_columns(directory, text, encoding="utf-8"):
    (path := directory / "days.csv").write_bytes(text.encode(encoding))
    return SeriesReader(COLUMN_NAMES).read_file(path, label_name="day")


@pytest.mark.parametrize("dialect", EQUIVALENT_TEXTS)
def test_dialects_give_same_values(tmp_path, dialect):
    values, labels = write_and_read_columns(tmp_path, EQUIVALENT_TEXTS[dialect])
    assert values.tolist() == [[0.5, -1.25], [1091.5, 3], [0.002, 4.125]]
    assert labels == ["NA", "01", "1"]


@pytest.mark.parametrize("case", INVALID_TEXTS)
def test_errors_name_file_location_and_cause(tmp_path, case):
    text, message = INVALID_TEXTS[case]
    with pytest.raises(TableError, match=re.escape(f"{tmp_path / 'days.csv'}: {message}")):
        write_and_read_columns(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_non_utf8_encoding_raises(tmp_path, encoding):
    with pytest.raises(TableError, match=r"days\.csv: not UTF-8 text"):
        write_and_read_columns(tmp_path, CANONICAL_CSV.replace("NA", "März"), encoding)


def test_oversized_file_raises(tmp_path):
    with (path := tmp_path / "large.csv").open("wb") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    with pytest.raises(TableError, match=r"large\.csv: .* over the limit of 100,000,000 bytes"):
        SeriesReader(COLUMN_NAMES).read_file(path)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from([",.", ";,", "\t,", " ."]))
def test_finite_float_round_trip(tmp_path_factory, number, delimiter_and_mark):
    text = f"day|PRC|CA3/DG\na|{number!r}|0.5\n".translate(str.maketrans("|.", delimiter_and_mark))
    values, _ = write_and_read_columns(tmp_path_factory.mktemp("table"), text)
    np.testing.assert_array_equal(values, [[number, 0.5]])
