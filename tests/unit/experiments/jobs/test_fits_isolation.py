"""The fit job, with a real fit, on a data set that has test rows."""

import numpy as np
from numpy.testing import assert_array_equal

from causalshift.data.dataset import Dataset
from causalshift.experiments.cache import CachedFit
from causalshift.experiments.fingerprints import compute_method_hash
from causalshift.experiments.jobs.fits import fit_seeds
from causalshift.experiments.paths import get_dataset_path, get_fit_path


def test_fit_does_not_depend_on_test_rows(tmp_path):
    test_mask, env = np.arange(80) % 40 >= 30, np.repeat(["a", "b"], 40)
    x, latents = np.random.default_rng(0).normal(size=(80, 4, 2)), []
    for offset in (0, 5):
        dataset = Dataset(x + offset * test_mask[:, None, None], env, "", withheld=test_mask)
        dataset.save(get_dataset_path(tmp_path, 0))
        output_directory = tmp_path / str(offset)
        fit_seeds(
            tmp_path,
            output_directory,
            cache_directory=tmp_path / "cache",
            settings={"method": "mlp", "recipe": "published", "effort": 0.01},
            latent_count=2,
            seeds=[0],
            code_hash=compute_method_hash("mlp"),
            device="cpu",
        )
        latents.append(CachedFit.load(get_fit_path(output_directory, 0)).z)
    z, shifted_z = latents
    assert_array_equal(shifted_z[~test_mask], z[~test_mask])
    assert (shifted_z[test_mask] != z[test_mask]).all()
