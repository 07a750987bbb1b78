"""Detection of damaged files in the fit cache."""

import numpy as np
import pytest

from causalshift.experiments.cache import ARRAY_NAMES, CachedFit, is_cached

FIT = CachedFit(*(np.arange(4.0) + index for index in range(4)), info={"seed": 3})


@pytest.fixture
def stem(tmp_path):
    (tmp_path / "fit.safetensors").write_bytes(b"model")
    FIT.save(tmp_path / "fit")
    assert is_cached(tmp_path / "fit")
    return tmp_path / "fit"


def test_fit_with_flipped_bit_is_not_cached_unless_its_content_is_unchanged(stem):
    path = stem.with_suffix(".npz")
    content = path.read_bytes()
    for index in range(0, len(content), 3):
        damaged_content = bytearray(content)
        damaged_content[index] ^= 1 << index % 8
        path.write_bytes(damaged_content)
        if is_cached(stem):
            fit = CachedFit.load(stem)
            assert fit.info == FIT.info
            for name in ARRAY_NAMES:
                np.testing.assert_array_equal(getattr(fit, name), getattr(FIT, name), strict=True)


def test_fit_with_missing_model_is_not_cached(stem):
    stem.with_suffix(".safetensors").unlink()
    assert not is_cached(stem)


def test_loading_truncated_fit_names_file_and_remedy(stem):
    stem.with_suffix(".npz").write_bytes(stem.with_suffix(".npz").read_bytes()[:-30])
    with pytest.raises(ValueError, match=r"fit\.npz: the fit is damaged .* delete "):
        CachedFit.load(stem)
