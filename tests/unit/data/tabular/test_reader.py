"""`read_table` on equivalent dialects and formats, and on malformed files."""

import gzip
import re
from compression import zstd

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from causalshift import read_table
from causalshift.data.tabular import arrays
from causalshift.data.tabular.raw_table import UnusedColumnWarning

pytestmark = pytest.mark.filterwarnings("ignore:.*not read as observations")

X = np.array([[0.5, 7], [1091.5, 3], [-2.25, 11], [0.125, 2], [8.5, 40], [3.75, 19]])
LABELS = ["NA", "01", "1", "Zürich", "01", "NA"]
FRAME = pd.DataFrame(X, columns=["größe", "count"]).assign(site=LABELS).astype({"count": int})
CANONICAL_CSV = FRAME.to_csv(index=False)
EQUIVALENT_TEXTS = {
    "canonical": CANONICAL_CSV,
    "tabs": CANONICAL_CSV.replace(",", "\t"),
    "decimal commas": CANONICAL_CSV.replace(",", ";").replace(".", ","),
    "byte-order mark and CRLF": "\ufeff" + CANONICAL_CSV.replace("\n", "\r\n"),
    "empty rows": CANONICAL_CSV.replace("\n", "\n\n,,\n"),
    "a title with the word site": "Measurements by site in 2024\n\n" + CANONICAL_CSV,
    "a title that is the word site": "Site,,\n" + CANONICAL_CSV,
    "letter case": CANONICAL_CSV.replace("site", "SITE"),
    "trailing separators": CANONICAL_CSV.replace("\n", ",\n"),
    "pandas' index": FRAME.to_csv(),
    "an index after filtering": FRAME.set_axis([3, 4, 9, 20, 21, 40]).to_csv(),
    "an index saved twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "R's row names": FRAME.set_axis([3, 4, 9, 20, 21, 40]).to_csv(sep=" ", index_label=False),
    "R's row names, read back": FRAME.set_axis([3, 4, 9, 20, 21, 40]).to_csv(index_label="X"),
    "two levels of index": FRAME.set_index([list("aabbcc"), [1, 2] * 3]).to_csv(),
    "a date as a number": FRAME.assign(Date=[20240101, 20231107] * 3).to_csv(index=False),
    "a counter": FRAME.assign(sample=range(1, 7)).to_csv(index=False),
    "a shuffled counter": FRAME.assign(sample=[4, 1, 6, 2, 5, 3]).to_csv(index=False),
    "timestamps": FRAME.assign(t=np.arange(6) * 0.1).to_csv(index=False),
    "subject IDs": FRAME.assign(person_id=[7, 7, 90, 12, 3, 3]).to_csv(index=False),
    "an empty column": FRAME.assign(notes="").to_csv(index=False),
    "uppercase IDs": FRAME.assign(PTID=7, MOLID=[8301, 4012] * 3).to_csv(index=False),
    "irregular timestamps": FRAME.assign(timestamp=[9, 2, 40, 7, 7, 1]).to_csv(index=False),
    "an irregular clock": FRAME.assign(time=[0, 0.3, 1.1, 1.2, 4, 9]).to_csv(index=False),
    "Unix times": FRAME.assign(at=17 * 10**8 + np.arange(6) ** 3).to_csv(index=False),
    "dates in words": FRAME.assign(visit="12 March 2024", at="2024-03-12 10:00:01.5").to_csv(),
    "a note with a number": FRAME.assign(note=["2 of 3 lost", *"abcde"]).to_csv(index=False),
    "names and dates": FRAME.assign(name=list("abcdef"), visit="02.01.2024").to_csv(index=False),
}
INVALID_TEXTS = {
    "missing": (CANONICAL_CSV.replace("1091.5", ""), "line 3, column größe: the value is missing"),
    "infinite": (CANONICAL_CSV.replace("8.5", "inf"), "line 6, column größe: 'inf' is infinite"),
    "text": (
        CANONICAL_CSV.replace(",11,", ",many,"),
        "line 4, column count: 'many' is not a number",
    ),
    "units": (FRAME.assign(mass="3 kg").to_csv(), "line 2, column mass: '3 kg' is not a number"),
    "a ratio of units": (FRAME.assign(c="0.5 mg/dL").to_csv(), "line 2, column c: '0.5 mg/dL' is"),
    "thousands between tabs": ("site\tn\na\t3.375\nb\t987\n", "line 2, column n: '3.375' may"),
    "percentages": (FRAME.assign(share="3.5%").to_csv(), "line 2, column share: '3.5%' is not"),
    **{
        cell: (FRAME.assign(level=cell).to_csv(), f"line 2, column level: {cell!r} is not a number")
        for cell in ("0.40 ± 0.01", "-9.8 m/s^2", "12 ± 3", "4 µmol/m²/s", "USD 3.50", "~40")
    },
    "a total among the labels": ("site,a\nx,1\nx,5\nTotal,6\n", "line 4 is a summary"),
    "no label": (CANONICAL_CSV.replace("Zürich", ""), "line 5, column site: the label is missing"),
    "no environment": (CANONICAL_CSV.replace("site", "region"), "no column named site"),
    "no name": (CANONICAL_CSV.replace("count", ""), "line 1: column 2 has values but no name"),
    "duplicate name": (
        CANONICAL_CSV.replace("count", "größe"),
        "line 1: several columns are named größe",
    ),
    "a total": (FRAME.set_axis([*"abcde", "Total"]).to_csv(), "line 7 is a summary"),
    "only labels": (FRAME[["site"]].to_csv(), "no column of observations"),
}


def write_hdf5(path, **columns):
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            file[name] = values


BINARY_WRITERS = {
    **{
        f"frame.csv.{suffix}": lambda path: FRAME.to_csv(path, index=False)
        for suffix in ("gz", "bz2", "xz", "zip")
    },
    "frame.CSV.zst": lambda path: path.write_bytes(zstd.compress(CANONICAL_CSV.encode())),
    "frame.parquet": FRAME.to_parquet,
    "categories.parquet": FRAME.astype({"site": "category", "count": "Int64"}).to_parquet,
    "indexed.parquet": FRAME.set_index("site").to_parquet,
    "labeled.parquet": FRAME.assign(arm=pd.Categorical([1, 2] * 3), is_valid=True)
    .set_index(pd.Index([5, 5, 1, 9, 9, 2], name="mouse"))
    .to_parquet,
    "matlab.h5": lambda path: write_hdf5(path, x=X.T, site=[LABELS]),
    "text.parquet": FRAME.astype(str).to_parquet,
    "matrix.h5": lambda path: write_hdf5(path, x=X.astype(">f8"), site=LABELS, ground_truth=-X),
    "columns.hdf5": lambda path: write_hdf5(path, a=X[:, 0], b=X[:, 1], site=LABELS),
    "matrix.npz": lambda path: np.savez(path, X=X, site=LABELS, ground_truth=-X),
    "named.npz": lambda path: np.savez_compressed(path, signals=X, site=LABELS, seed=3),
}


def write_and_read_table(directory, text, **options):
    (path := directory / "cells.csv").write_bytes(text.encode())
    return read_table(path, env="site", **options)


@pytest.mark.parametrize("dialect", EQUIVALENT_TEXTS)
def test_dialects_give_same_table(tmp_path, dialect):
    table = write_and_read_table(tmp_path, EQUIVALENT_TEXTS[dialect])
    assert_array_equal(table.x, X)
    assert (table.env.tolist(), table.columns) == (LABELS, ["größe", "count"])


@pytest.mark.parametrize("name", BINARY_WRITERS)
def test_binary_formats_give_same_table_as_text(tmp_path, name):
    BINARY_WRITERS[name](tmp_path / name)
    table = read_table(tmp_path / name, env="site")
    assert_array_equal(table.x, X)
    assert table.env.tolist() == LABELS


@pytest.mark.parametrize("case", INVALID_TEXTS)
def test_errors_name_file_location_and_cause(tmp_path, case):
    text, message = INVALID_TEXTS[case]
    with pytest.raises(ValueError, match=re.escape(f"cells.csv: {message}")):
        write_and_read_table(tmp_path, text)


def test_identifiers_are_unparsed_and_can_be_specified(tmp_path):
    text = FRAME.assign(id=["007", "7", "NA", "", "1e3", "x"]).to_csv(index=False)
    table = write_and_read_table(tmp_path, text, identifiers=["Count"], groups="count")
    assert table.columns == ["größe"]
    assert table.identifiers["id"].tolist() == ["007", "7", "NA", "", "1e3", "x"]
    assert table.groups.tolist() == FRAME["count"].astype(str).tolist()
    assert_array_equal(
        write_and_read_table(tmp_path, text, columns=["count", "größe"]).x, X[:, ::-1]
    )


def test_constant_column_is_kept(tmp_path):
    assert write_and_read_table(tmp_path, FRAME.assign(constant=2).to_csv()).columns == [
        "größe",
        "count",
        "constant",
    ]


def test_similar_names_do_not_drop_or_swap_observations(tmp_path):
    text = FRAME.rename(columns={"größe": "NO", "count": "CD4+"}).to_csv()
    assert write_and_read_table(tmp_path, text).columns == ["NO", "CD4+"]
    with pytest.raises(ValueError, match="no column named CD4-"):
        write_and_read_table(tmp_path, text, columns=["CD4-"])
    np.savez(tmp_path / "a.npz", x=X[:, 0], z=X, site=LABELS)
    assert read_table(tmp_path / "a.npz", env="site").columns == ["x1"]


def test_one_hot_environments_become_indices(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, u=np.eye(3)[[2, 0, 1, 1, 0, 2]])
    assert read_table(tmp_path / "a.npz", env="u").env.tolist() == list("201102")


@pytest.mark.parametrize(
    ("name", "write_file", "message"),
    [
        (
            "a.npz",
            lambda path: np.savez(path, a=X, b=X, site=LABELS),
            "the observations could be any of a, b",
        ),
        (
            "b.npz",
            lambda path: np.savez(path, x=X, site=np.array(LABELS, object)),
            "site: .*astype",
        ),
        ("c.npz", lambda path: np.savez(path, x=X.T, site=LABELS), r"x has the shape \(2, 6\)"),
        (
            "d.npz",
            lambda path: np.savez(path, x=X, env=LABELS),
            "no array named site, among x, env",
        ),
        (
            "e.h5",
            lambda path: write_hdf5(path, x=X, site=[1, 2, np.nan] * 2),
            "row 3, column site: the label",
        ),
        ("f.parquet", FRAME.replace(8.5, np.nan).to_parquet, "row 5, column größe: .* missing"),
        ("g.parquet", FRAME.replace("1", None).to_parquet, "row 3, column site: the label"),
        ("h.json", lambda path: path.touch(), "the name must end in one of"),
        ("h.npz.gz", lambda path: path.touch(), "the name must end in one of"),
        *(
            (f"i.{suffix}", lambda path: path.write_text(CANONICAL_CSV), "not a readable")
            for suffix in ("npz", "h5", "pq", "xlsx", "xls", "h5ad", "csv.gz", "csv.xz", "csv.zip")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 10 else "",
)
def test_binary_format_errors_name_file_and_cause(tmp_path, name, write_file, message):
    write_file(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name}: {message}"):
        read_table(tmp_path / name, env="site")


def test_oversized_array_raises_before_loading(tmp_path):
    with h5py.File(tmp_path / "oversized.h5", "w") as file:
        file.create_dataset("x", (10**10, 100), "f8", chunks=True)
        file.create_dataset("site", (10**10,), "i8", chunks=True)
    with pytest.raises(ValueError, match=r"oversized\.h5: 10,000,000,000 rows by 101 columns"):
        read_table(tmp_path / "oversized.h5", env="site")


@pytest.mark.parametrize("name", ["frame.parquet", "matrix.npz"])
def test_value_limit_applies_to_parquet_and_npz(tmp_path, name, monkeypatch):
    BINARY_WRITERS[name](tmp_path / name)
    monkeypatch.setattr(arrays, "MAX_VALUE_COUNT", X.size - 1)
    with pytest.raises(ValueError, match="the limits are 11 values"):
        read_table(tmp_path / name, env="site")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("NO", [9, 61, 63, 4, 30, 12]),  # nitric oxide
        ("BID", [0, 3, 0, 12, 1, 7]),  # a gene
        ("LIPID", [1200, 4100, 3050, 2800, 9100, 1001]),
        ("time", [310, 280, 512, 333, 290, 405]),  # a reaction time
        ("weight", [0.1, 0.5, 0.6, 2.5, 2.7, 9]),  # the rows are sorted by it
    ],
)
def test_measurements_that_resemble_identifiers_are_observations(tmp_path, name, values):
    table = write_and_read_table(tmp_path, FRAME.assign(**{name: values}).to_csv(index=False))
    assert (table.columns[-1], table.x[:, -1].tolist()) == (name, values)


def test_inferred_identifiers_are_reported_unless_specified(tmp_path):
    text = FRAME.assign(SAMPLEID=7, notes="", name="a", cage=3).to_csv(index=False)
    message = r"observations: SAMPLEID \(named like an identifier\), notes \(empty\)\. "
    with pytest.warns(UnusedColumnWarning, match=message):
        table = write_and_read_table(tmp_path, text, identifiers=["cage"])
    assert table.exclusion_reasons == {
        "SAMPLEID": "named like an identifier",
        "notes": "empty",
        "name": "not numeric",
        "cage": "by the settings",
    }


def test_known_latents_are_not_observations(tmp_path):
    table = write_and_read_table(tmp_path, CANONICAL_CSV, known_latents=["Count"])
    assert table.columns == ["größe"]
    assert table.known_latents.to_dict("list") == {"count": X[:, 1].tolist()}


def test_wide_text_raises_from_header_unless_columns_are_selected(tmp_path):
    header, row = "site," + ",".join(f"g{index}" for index in range(6000)), "a" + ",1" * 6000
    assert write_and_read_table(tmp_path, f"{header}\n{row}", columns=["g7"]).x.tolist() == [[1]]
    with pytest.raises(ValueError, match="the header has 6,001 columns"):
        write_and_read_table(tmp_path, f"{header}\n{row}\nmalformed")


def test_size_limit_applies_to_decompressed_text(tmp_path, monkeypatch):
    monkeypatch.setattr("causalshift.data.tabular.text.MAX_TEXT_BYTES", 1000)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"site,a\n" + b"x,1\n" * 1000))
    with pytest.raises(ValueError, match=r"a\.csv\.gz: the text is over the limit of 1,000"):
        read_table(path, env="site")
