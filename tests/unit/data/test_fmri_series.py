"""The file formats and directory layouts of a user's fMRI series."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from causalshift.data.fmri import REGIONS
from causalshift.data.fmri_series import SeriesReader

VALUES = np.random.default_rng(0).normal(size=(24, 6))
FRAME = pd.DataFrame(VALUES, columns=REGIONS)
REVERSED_FRAME = FRAME.iloc[:, ::-1]
REVERSED_NAMES = list(REVERSED_FRAME)
INTEGER_LABELS = range(11, 17)
TSV = FRAME.to_csv(sep="\t", index=False)


def format_matrix(frame, **options):
    return frame.to_csv(**{"sep": " ", "index": False, "header": False} | options)


NAMED_TEXTS = {
    "a.1D": "# 3dmaskave\n" + format_matrix(FRAME.add_prefix("#"), header=True) + "# end\n",
    "a.netts": format_matrix(REVERSED_FRAME.T, sep="\t", index=True),
    "a.csv": FRAME.to_csv(),
}
UNNAMED_TEXTS = {
    "spaces.txt": format_matrix(REVERSED_FRAME),
    "decimal_commas.csv": format_matrix(REVERSED_FRAME, sep=";", decimal=","),
    "pandas.csv": pd.DataFrame(VALUES[:, ::-1]).to_csv(index=False),
    "comments.1D": "# <matrix\n# >\n" + format_matrix(REVERSED_FRAME) + "# </matrix>\n",
    "roistats.1D": format_matrix(REVERSED_FRAME, header=[f"Mean_{i}" for i in INTEGER_LABELS]),
    "atlas_labels.txt": format_matrix(REVERSED_FRAME, header=[17, 53, 1006, 1016, 2006, 2016]),
    "plain.netts": format_matrix(REVERSED_FRAME.T, sep="\t"),
    "labels.netts": format_matrix(REVERSED_FRAME.T.set_axis(INTEGER_LABELS), sep="\t", index=True),
}


def write_files(directory, texts):
    for name, text in texts.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.mark.parametrize("name", NAMED_TEXTS)
@pytest.mark.parametrize("column_names", [None, np.roll(REGIONS, 1).tolist()])
def test_region_names_in_file_take_precedence(tmp_path, name, column_names):
    write_files(tmp_path, {name: NAMED_TEXTS[name]})
    assert_array_equal(SeriesReader(REGIONS, column_names).read_file(tmp_path / name)[0], VALUES)


@pytest.mark.parametrize("name", UNNAMED_TEXTS)
def test_file_without_region_names_requires_column_order(tmp_path, name):
    write_files(tmp_path, {name: UNNAMED_TEXTS[name]})
    assert_array_equal(SeriesReader(REGIONS, REVERSED_NAMES).read_file(tmp_path / name)[0], VALUES)
    with pytest.raises(ValueError, match=f"{name}: .*set fmri_columns"):
        SeriesReader(REGIONS).read_file(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", TSV.replace("CA3/DG", "CA3"), "no column named CA3/DG"),
        ("a.txt", format_matrix(FRAME, index=True), "does not have the 6 cells of fmri_columns"),
        ("a.txt", format_matrix(FRAME.T), "does not have the 6 cells of fmri_columns"),
        ("a.netts", format_matrix(FRAME), "24 lines, but fmri_columns has 6 names"),
        ("a.netts", NAMED_TEXTS["a.netts"].strip() + "\t1", "line 6 has 26 cells, but line 1"),
        ("a.csv", FRAME.corr().to_csv(), "it is a connectivity matrix"),
    ],
    ids=range(6),
)
def test_file_that_contradicts_column_order_raises(tmp_path, name, text, message):
    write_files(tmp_path, {name: text})
    with pytest.raises(ValueError, match=message):
        SeriesReader(REGIONS, REVERSED_NAMES).read_file(tmp_path / name)


@pytest.mark.parametrize("token", ["n/a", "NaN", "0", "-0.0"])
def test_censored_volumes_are_dropped_and_counted(tmp_path, capsys, token):
    frame = FRAME.astype(object).assign(day=list("abc") * 8)
    frame.iloc[[0, 7, 8], :6] = token
    frame.to_csv(path := tmp_path / "a.csv")
    values, days = SeriesReader(REGIONS).read_file(path, "day")
    assert_array_equal(values, np.delete(VALUES, [0, 7, 8], axis=0))
    assert days == frame["day"].drop([0, 7, 8]).tolist()
    assert "21 volumes, and 3 censored ones" in capsys.readouterr().out


def test_every_entry_of_directory_is_read_or_logged(tmp_path, capsys):
    write_files(tmp_path, dict.fromkeys(["day1.tsv", "day4.json", "old/day5.tsv", ".day6"], TSV))
    (tmp_path / "day2.tsv.gz").write_bytes(gzip.compress(TSV.encode()))
    FRAME.to_excel(tmp_path / "day3.xlsx")
    series = SeriesReader(REGIONS).read_days(tmp_path)
    assert list(series) == ["day1", "day2", "day3"]
    np.testing.assert_allclose(list(series.values()), [VALUES] * 3, rtol=1e-14)
    log = capsys.readouterr().out
    assert all(log.count(f"{path}: ") == 1 for path in tmp_path.iterdir())


def test_xcpd_directory_gives_each_run_of_matching_atlas_once(tmp_path, capsys):
    prefix, suffix = "sub-01/ses-1/func/sub-01_ses-1_task-rest", "stat-mean_timeseries.tsv"
    texts = {f"{prefix}_run-{run}_seg-MTL_{suffix}": TSV for run in (1, 2)}
    expected_days = [name.rpartition("/")[2].removesuffix(".tsv") for name in texts]
    texts |= {
        f"{prefix}_seg-MTL_{suffix}": TSV,  # the concatenated runs
        f"{prefix}_run-1_seg-Glasser_{suffix}": TSV.replace("PRC", "V1"),
        f"{prefix}_run-1_seg-MTL_stat-pearsoncorrelation_relmat.tsv": FRAME.corr().to_csv(sep="\t"),
        f"{prefix}_run-1_motion.tsv": "rot_x\n0.1\n",
    }
    write_files(tmp_path, texts)
    assert list(SeriesReader(REGIONS).read_days(tmp_path)) == expected_days
    assert capsys.readouterr().out.count("not used: ") == 4
    write_files(tmp_path, {f"{prefix}_run-1_seg-Glasser_{suffix}": TSV})
    with pytest.raises(ValueError, match="2 of the atlases seg-Glasser, seg-MTL have the columns"):
        SeriesReader(REGIONS).read_days(tmp_path)


def test_first_row_of_integer_series_is_a_volume(tmp_path):
    values = np.arange(900, 1044).reshape(24, 6)
    np.savetxt(path := tmp_path / "a.txt", values, "%d")
    assert_array_equal(SeriesReader(REGIONS, REGIONS).read_file(path)[0], values)
