"""Fixtures that all tests share."""

import pytest
import torch

from causalshift.data import transfer
from causalshift.experiments.defaults import load_default_config
from causalshift.utils.rng import fork_seeded_rng


@pytest.fixture(autouse=True)
def seed_torch():
    """Seed torch's CPU generator with 0, so that no test depends on those that ran before it."""
    with fork_seeded_rng(0, torch.device("cpu")):
        yield


@pytest.fixture(autouse=True)
def retry_delays(monkeypatch):
    """The seconds that downloads wait before each retry. They are recorded instead of slept."""
    delays = []
    monkeypatch.setattr(transfer, "sleep", delays.append)
    return delays


@pytest.fixture(scope="session")
def read_config(pytestconfig):
    """A function that returns the default config, with the top-level keys `overrides` replaced."""

    def load_config(**overrides):
        return load_default_config(pytestconfig.rootpath / "config") | overrides

    return load_config
