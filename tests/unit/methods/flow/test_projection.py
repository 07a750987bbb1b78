import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from torch.testing import assert_close

from causalshift.config import FitConfig, Modality
from causalshift.methods.base import FitContext
from causalshift.methods.flow.projection import fit_projection
from causalshift.optim.checkpoint import Checkpointer
from causalshift.optim.sampling import create_validation_mask

ENV = np.arange(20).repeat(300)


def project_columns(columns):
    x = torch.stack(columns, 1)
    x, mask = x - x.mean(0), create_validation_mask(ENV, None, 0)
    config = FitConfig(1, effort=0.4)
    return fit_projection(
        FitContext(x, x.shape[1:], Modality.VECTOR, ENV, mask, [], config, Checkpointer())
    )


@pytest.mark.parametrize("expected_kind", ["pca", "linear", "nonlinear"])
def test_simplest_projection_that_keeps_the_latent_is_selected_and_whitened(expected_kind):
    z = torch.linspace(-2, 2, 20)[ENV] + 0.3 * torch.randn(len(ENV))
    nuisance = torch.randn(len(ENV))
    columns = {
        "pca": [z, z + 0.01 * nuisance],
        "linear": [z, 3 * z**2],  # the top component maps z and −z together
        "nonlinear": [z + nuisance**2, nuisance],
    }
    result = project_columns(columns[expected_kind])
    assert result.kind == expected_kind
    assert_close(result.x.mean(), torch.tensor(0.0), atol=1e-3, rtol=0)
    assert_close(result.x.std(), torch.tensor(1.0), atol=1e-3, rtol=0)
    assert (
        abs(spearmanr(result.x[:, 0], z).statistic) > 0.9
    )  # the bijection undoes any monotone map


def test_curved_surface_without_folds_keeps_its_principal_components():
    z = torch.linspace(-2, 2, 20)[ENV] + 0.3 * torch.randn(len(ENV))
    assert project_columns([z.exp(), z.exp().sqrt(), z.tanh() / 4]).kind == "pca"
