"""The three sources of fMRI series."""

import networkx as nx
import numpy as np
import pytest
from helpers.downloads import copy_from_mirror

from causalshift.data import fmri
from causalshift.data.fmri_files import list_series_files
from causalshift.data.mixing import apply_mixing
from causalshift.data.tabular import text

REGIONS = ["PRC", "PHC", "ERC", "Sub", "CA1", "CA3/DG"]
HEADER = ",".join(REGIONS)
VALUES = np.arange(1, 133).reshape(22, 6)
MTLNET_SUBFIELDS = "BG CA1 CA2 DG CA3 HEAD TAIL MISC SUB ERC BA35 BA36 PHC"


def standardize_columns(z):
    return (z - z.mean(0)) / z.std(0)


def compute_lag1_autocorrelation(z):
    return np.array([np.corrcoef(column[1:], column[:-1])[0, 1] for column in z.T])


def write_daily_file(path, values):
    np.savetxt(path, values, delimiter=",", header=HEADER, comments="")


def write_combined_file(path, rows):
    lines = [",".join([day, *map(str, values)]) for day, values in rows]
    path.write_text("\n".join([f"day,{HEADER}", *lines]))


@pytest.fixture
def daily_series():
    """The series of three days, which differ in length, mean and scale."""
    rng = np.random.default_rng(0)
    return [rng.normal(day, day + 1, (22 + day, 6)) for day in range(3)]


def test_directory_has_one_day_per_file_in_natural_order(tmp_path, daily_series):
    names = ["day1.csv", "day2.TXT", "day10.csv"]
    for name, values in zip(names, daily_series, strict=True):
        write_daily_file(tmp_path / name, values)
    for ignored_name in ["._day1.csv", "~$day1.xlsx", "day1.json"]:
        (tmp_path / ignored_name).write_text("not a series")
    assert list_series_files(tmp_path) == [tmp_path / name for name in names]
    dataset = fmri.load_user_series(tmp_path, "smooth", 3)
    assert dataset.env.tolist() == ["day1"] * 22 + ["day2"] * 23 + ["day10"] * 24
    assert dataset.names.tolist() == REGIONS
    np.testing.assert_allclose(dataset.z, standardize_columns(np.concatenate(daily_series)))
    np.testing.assert_array_equal(
        dataset.x, apply_mixing(dataset.z, "smooth", np.random.default_rng(3))
    )


def test_combined_table_preserves_labels_and_row_order(tmp_path, daily_series):
    labels = ["NA", "01", "1"]
    rows = [
        (labels[day], daily_series[day][time_index]) for time_index in range(22) for day in range(3)
    ]
    write_combined_file(path := tmp_path / "all.csv", rows)
    assert list_series_files(path) == [path]
    dataset = fmri.load_user_series(path, "leaky", 0)
    assert dataset.env.tolist() == np.repeat(labels, 22).tolist()
    assert "all.csv" in dataset.source
    np.testing.assert_allclose(
        dataset.z, standardize_columns(np.concatenate([series[:22] for series in daily_series]))
    )


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("a.txt", VALUES, "day 'a' has two files"),
        ("b.csv", VALUES[:3], "day 'b' has 3 rows; the minimum is 20"),
        ("b.csv", VALUES * [1, 1, 0, 1, 1, 1], "column ERC is constant on day 'b'"),
        ("b.csv", np.diag([np.nan] * 6), r"b\.csv: line 2, column PRC: the value is missing"),
        ("b.csv", np.full((22, 6), np.nan), "day 'b' has 0 rows"),
        ("b.json", VALUES, "only one day"),
    ],
)
def test_invalid_days_raise(tmp_path, daily_series, name, values, message):
    write_daily_file(tmp_path / "a.csv", daily_series[0])
    write_daily_file(tmp_path / name, values)
    with pytest.raises(ValueError, match=message):
        fmri.load_user_series(tmp_path, "leaky", 0)


def test_size_limit_applies_to_directory_total(tmp_path):
    for name in ["a.csv", "b.csv"]:
        with (tmp_path / name).open("wb") as file:
            file.truncate(text.MAX_TEXT_BYTES // 2 + 1)
    with pytest.raises(ValueError, match="over the limit"):
        fmri.load_user_series(tmp_path, "leaky", 0)


def test_missing_or_empty_path_raises(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent: no such file or directory"):
        list_series_files(tmp_path / "absent")
    with pytest.raises(ValueError, match="the directory contains no"):
        list_series_files(tmp_path)


def test_mtlnet_subfields_are_averaged_into_regions(tmp_path):
    signals = np.random.default_rng(0).normal(size=(24, 2, 13, 5))
    signals[:, :, 5] = np.nan  # HEAD
    for subject, hemisphere in np.ndindex(24, 2):
        path = tmp_path / f"mtlnet/functional/S{subject + 1}/res_tcourse_{'LR'[hemisphere]}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = zip(MTLNET_SUBFIELDS.split(), signals[subject, hemisphere], strict=True)
        lines = [" ".join([f"hipp_sf_0000_{name}", *map(str, row)]) for name, row in rows]
        path.write_text("\n".join(["13 5", *lines, ""]))
    dataset = fmri.load_mtlnet(tmp_path, "leaky", 0)
    subfields = signals.transpose(0, 1, 3, 2).reshape(-1, 13)
    subfield_indices = [10, 11], [12], [9], [8], [1], [2, 3, 4]
    regions = [subfields[:, indices].mean(1) for indices in subfield_indices]
    np.testing.assert_allclose(dataset.z, standardize_columns(np.column_stack(regions)))
    assert dataset.env[::5][:3].tolist() == ["S1_L", "S1_R", "S2_L"]


def test_real_mtlnet_has_expected_shape_and_autocorrelation(tmp_path):
    copy_from_mirror("mtlnet/", tmp_path)
    dataset = fmri.load_mtlnet(tmp_path, "leaky", 0)
    assert dataset.x.shape == (2 * 303 + 46 * 420, 6)
    assert len(set(dataset.env)) == 48
    assert np.isfinite(dataset.x).all()
    assert dataset.graph is None
    np.testing.assert_allclose(compute_lag1_autocorrelation(dataset.z), 0.95, atol=0.01)


def test_simulated_signals_follow_their_graph():
    dataset = fmri.simulate_series("leaky", 0, environments=8, rows=60)
    weights = []
    for env in np.unique(dataset.env):
        z, noise = dataset.z[dataset.env == env], dataset.noise[dataset.env == env]
        weights.append(np.linalg.lstsq(np.column_stack([z, np.ones(60)]), z - noise)[0][:6])
    np.testing.assert_array_equal(np.abs(weights).min(0) > 0.01, dataset.graph)
    assert np.abs(weights)[:, ~dataset.graph].max() < 1e-9
    assert np.std(weights, 0)[dataset.graph].min() > 0.1


def test_simulated_graph_is_acyclic_subgraph_of_anatomy():
    anatomy = "PRC>ERC ERC>PRC PHC>ERC ERC>PHC PHC>PRC ERC>CA3/DG CA3/DG>CA1 CA1>Sub Sub>ERC"
    dataset = fmri.simulate_series("leaky", 0, environments=2, rows=10)
    edges = dataset.names[np.argwhere(dataset.graph)].tolist()
    assert {">".join(edge) for edge in edges} <= set(anatomy.split())
    assert nx.is_directed_acyclic_graph(nx.DiGraph(edges))


def test_simulated_signals_are_labeled_autocorrelated_and_deterministic():
    dataset = fmri.simulate_series("smooth", 1)
    assert "simulated" in dataset.source
    assert dataset.x.shape == (48 * 420, 6)
    np.testing.assert_allclose(dataset.z, standardize_columns(dataset.z), atol=1e-9)
    np.testing.assert_allclose(
        compute_lag1_autocorrelation(dataset.z), fmri.SIMULATED_AUTOCORRELATION, atol=0.03
    )
    scales = dataset.noise.reshape(48, 420, 6).std(1)
    assert (scales.max(0) > 3 * scales.min(0)).all()
    np.testing.assert_array_equal(dataset.x, fmri.simulate_series("smooth", 1).x)
    assert not np.allclose(dataset.z, fmri.simulate_series("smooth", 2).z)
