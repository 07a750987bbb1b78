"""The modules of `data` that the Snakefile imports must not import slow libraries."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module_names", "forbidden_names"),
    [
        (
            ["download", "families", "fmri_files", "sources"],
            {"torch", "pandas", "requests", "scipy", "h5py"},
        ),
        (["motion.h36m.locate"], {"numpy", "cdflib", "requests", "h5py"}),
    ],
)
def test_slow_libraries_are_not_imported(module_names, forbidden_names):
    imports = ", ".join(f"causalshift.data.{name}" for name in module_names)
    code = f"import sys, {imports}; print(*sys.modules)"
    imported_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not forbidden_names.intersection(imported_names)
