"""The Python examples of the README and of docs/ run, with the fewest steps and candidate models.

The examples of one page share a namespace, and run in a directory with the files that they read.
"""

import re
import textwrap
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from helpers.h36m_samples import write_cameras
from helpers.sample_data import generate_chain
from scipy.sparse import csr_array

from causalshift.data.measurement import sample_counts
from causalshift.methods.base import MIN_STEP_COUNT, FitContext
from causalshift.methods.flow import training

ROOT = Path(__file__).parents[2]
EXAMPLE_PATTERN = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
SNAKEFILE_PATTERN = re.compile(r"^(module|rule|use rule) ", re.MULTILINE)
DOWNLOAD_DIRECTORY = Path("resources/downloads")
SLOW_PAGES = {"reference.md", "tutorial.md"}  # they have many fits


def extract_examples(path):
    """Return the Python blocks of a page, each preceded by blank lines to keep its line numbers."""
    text = path.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, match.start(2)) + textwrap.dedent(match[2])
        for match in EXAMPLE_PATTERN.finditer(text)
        if not SNAKEFILE_PATTERN.search(match[2])
    ]


PAGES = [
    pytest.param(path, id=path.name, marks=[pytest.mark.slow] if path.name in SLOW_PAGES else [])
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if extract_examples(path)
]


def write_example_files():
    x, env = generate_chain(5, environment_count=11, row_count=40)
    counts = csr_array(sample_counts(x, 100, 300, 1, np.random.default_rng(0)))
    adata = anndata.AnnData(counts.log1p(), layers={"counts": counts})
    adata.obs["guide"] = np.where(env == 0, "non-targeting", env.astype(str))
    adata.write_h5ad("screen.h5ad")
    pd.DataFrame(x).add_prefix("marker").assign(batch=env).to_csv("cells.csv", index=False)
    write_cameras(DOWNLOAD_DIRECTORY)
    (directory := DOWNLOAD_DIRECTORY / "sachs").mkdir()
    cells = pd.DataFrame(x, columns=["raf", "mek", "erk", "pka", "pkc"])
    cells.insert(
        0, "condition", np.where(env == 0, "cd3_cd28", np.char.add("drug", env.astype(str)))
    )
    cells.to_csv(directory / "sachs_cells.csv", index=False)
    (directory / "sachs_edges.csv").write_text("parent,child\nraf,mek\nmek,erk\n")
    return x, env


@pytest.mark.parametrize("path", PAGES)
def test_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(FitContext, "scale_step_count", lambda self, count: MIN_STEP_COUNT)
    fit_flow = training.fit_estimator
    monkeypatch.setattr(
        training,
        "fit_estimator",
        lambda context: fit_flow(context.replace_config(mechanism="linear", noise="gaussian")),
    )
    x, env = write_example_files()
    # The names that the text around an example defines.
    namespace = {"x": x, "env": env, "world_mm": np.ones((2, 3))}
    for example in extract_examples(path):
        exec(compile(example, str(path), "exec"), namespace)
