"""The report on a control with perturbations, from the user's file to the page."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers.sample_data import ENV, X, fit_model

from causalshift.discovery.hints import DesignHints
from causalshift.experiments.jobs.user_assess import write_assessment
from causalshift.experiments.jobs.user_ingest import ingest_table
from causalshift.experiments.jobs.user_study import MODEL_FILE_NAME
from causalshift.reporting.figures.user_data import PLOTS, draw_user_data_figure
from causalshift.reporting.html.page import parse_preview
from causalshift.reporting.html.user_data import UserDataReport

LABELS = pd.Index(["<b>ctrl", "a", "b", "c", "d", "e"])


class OutputPaths(SimpleNamespace):
    def __getattr__(self, name):
        return self.directory / f"{name}.parquet"


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    frame = pd.DataFrame(X).add_prefix("x").assign(site=LABELS[ENV], **{"<i>note": "text"})
    frame.to_csv(directory / "x.csv", index=False)
    (directory / "edges.csv").write_text("Child;Parent\nx1;x0\n")
    dataset_config = {"file": str(directory / "x.csv"), "env": "site", "latents": 3}
    dataset_config["known_graph"] = str(directory / "edges.csv")
    ingest_table(dataset_config, directory / "data")
    model = fit_model(env=LABELS[ENV], mechanism="linear", noise="gaussian")
    info = model.info | {
        "prior": "shared",
        "control": LABELS[0],
        "targets": {label: [] for label in LABELS} | {"a": [0], "b": [0, 1]},
        "cuts": {},
        "hint_conflicts": DesignHints(0).list_conflicts(np.eye(3, 6, dtype=bool), LABELS),
        "unused_reference": {"e": "it cuts no latent"},
    }
    fit_directories = [directory / name for name in ("main", "restart-1", "resample-1")]
    for fit_directory in fit_directories:
        fit_directory.mkdir()
        replace(model, info=info, strength=0 * model.strength).save(fit_directory / MODEL_FILE_NAME)
    output_paths = OutputPaths(model=directory / MODEL_FILE_NAME, directory=directory)
    write_assessment(dataset_config, directory / "data", fit_directories, output_paths)
    return {path.stem: pd.read_parquet(path) for path in directory.glob("*.parquet")}


def render_report(tables):
    previews = dict.fromkeys(PLOTS, parse_preview(draw_user_data_figure("graph", tables)))
    return UserDataReport("cells", tables, previews).render_fragment()


def test_report_shows_the_design_and_its_limits_as_text(tables):
    assert tables["targets"]["targets"].tolist() == ["", "z1", "z1, z2", "", "", ""]
    page = render_report(tables)
    assert "<b>ctrl" not in page
    for expected in (
        'class="banner neutral"',
        "<b>Control:</b> &lt;b&gt;ctrl",
        "<td>b</td><td>no</td><td>z1, z2</td>",
        "No environment targets z3. Lower latents",
        "A missing edge into z1, z2, z3 is no evidence of independence",
        "A missing edge into a starred latent",
        "also changes z1, contrary to control",
        "is not used: it cuts no latent.",
        "Not fitted, not numeric (1):</b> &lt;i&gt;note",
        "0 found, 0 reversed and 1 missing, with 0 extra",
        "<tr><td>x0</td><td>x1</td>",
    ):
        assert expected in page


def test_summary_lists_largest_shifts_and_effects_with_their_signs(tables):
    shifts, effects = tables["shifts"].assign(shift=0.1, spread=1.0), tables["effects"].copy()
    shifts.loc[[1, 2, 3], ["shift", "spread"]] = [[1.5, 1], [-4, 1], [0, 3]]  # z1 in a, b and c
    effects["direct"] = 0.01
    effects.loc[[0, 2], "direct"] = [0.9, -2]
    page = render_report(tables | {"shifts": shifts, "effects": effects})
    assert "<td>b -4.0, a +1.5, c +0.0 (spread ×3.0)</td><td>x2 -2.0, x0 +0.9</td>" in page
