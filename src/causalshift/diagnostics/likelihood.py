"""The validation likelihood of x, in a form that is comparable between latent counts."""

import math

import numpy as np
import torch
from torch import Tensor

from causalshift.methods.base import Estimator
from causalshift.model import Model
from causalshift.observations import Observations
from causalshift.preprocessing.hyperparameters import split_blocks
from causalshift.utils.linalg import compute_principal_axes

MAX_ROW_COUNT = 20_000  # of the training rows, and of the validation rows
MIN_RELATIVE_VARIANCE = 1e-10  # x has no dimension along an axis with less
MAX_REGRESSOR_COUNT = 64
RELATIVE_STEP = 0.01  # of a latent's standard deviation, in finite differences


def _to_columns(x: Tensor) -> Tensor:
    """Return `x` (row, column) as float32 (column, 1, row): one environment group."""
    return x.T[:, None].float()


def decode_rows(estimator: Estimator, z: Tensor) -> Tensor:
    """Map `z` (row, latent) to (row, column)."""
    return estimator.decode(_to_columns(z)[None])[0, :, 0].T.double()


def _compute_normal_residuals(
    estimator: Estimator, x: Tensor, z: Tensor, is_training: Tensor
) -> Tensor:
    """Return the part (row, column) of the reconstruction error that is normal to the decoder.

    The tangential part is not a further dimension: the decoder's volume accounts for it.
    """
    blocks = split_blocks(len(x), x.shape[1] * z.shape[1])
    predicted = torch.cat([decode_rows(estimator, z[rows]) for rows in blocks])
    # On linear data a network only adds error, which is itself a direction of its output.
    variances, axes = compute_principal_axes(predicted.T @ predicted, MAX_REGRESSOR_COUNT)
    regressors = predicted @ axes[:, variances > MIN_RELATIVE_VARIANCE * variances[-1]]
    residuals = x - predicted
    corrected = (
        residuals
        - regressors @ torch.linalg.lstsq(regressors[is_training], residuals[is_training]).solution
    )
    if corrected[~is_training].norm() < residuals[~is_training].norm():
        residuals = corrected
    steps = torch.diag(RELATIVE_STEP * z.std(0))
    for rows in blocks:
        tangents = [decode_rows(estimator, z[rows] + step) - predicted[rows] for step in steps]
        basis = torch.linalg.qr(torch.stack(tangents, -1)).Q
        residuals[rows] -= (basis @ (basis.mT @ residuals[rows, :, None]))[..., 0]
    return residuals


def _compute_gaussian_loss(residuals: Tensor, is_training: Tensor, dimension: int) -> float:
    """Return the validation loss of `residuals` (row, column) that have `dimension` dimensions."""
    axes = compute_principal_axes(residuals.T @ residuals, dimension)[1]
    errors = []
    for rows in (residuals[is_training], residuals[~is_training]):
        axis_errors = (rows @ axes).square().mean(0)
        # The normal space turns along a curved surface, so some error lies outside `axes`.
        remainder = (rows.square().sum(1).mean() - axis_errors.sum()).clamp(min=0)
        errors.append(axis_errors + remainder / dimension)
    variances, validation_errors = errors
    return float(((2 * math.pi * variances).log() + validation_errors / variances).sum() / 2)


@torch.no_grad()
def compute_log_likelihood(
    model: Model, x: Observations, labels: np.ndarray, validation_mask: np.ndarray
) -> float:
    """Compute the log likelihood of the standardized features of x on the validation rows.

    If the estimator models only a projection, x is taken to lie on the decoder's surface, with
    Gaussian errors in the remaining dimensions that are alike in every environment.

    Args:
        model: The fit.
        x: Shape (row, column), in the user's units.
        labels: Each row's environment label.
        validation_mask: True for the rows that the fit did not train on.

    Returns:
        Nats per row. For the papers' methods, their objective's bound on it.
    """
    training_rows, validation_rows = (
        np.flatnonzero(mask)[:: math.ceil(mask.sum() / MAX_ROW_COUNT)]
        for mask in (~validation_mask, validation_mask)
    )
    rows = np.concatenate([training_rows, validation_rows])
    standardized = torch.as_tensor(model.compute_features(x[rows]))
    is_training, latent_count = torch.as_tensor(~validation_mask[rows]), len(model.graph)
    validation_x, log_dets = standardized[~is_training], []
    for block in split_blocks(len(validation_x), validation_x.shape[1] * latent_count):
        log_det = model.estimator.compute_projection_log_det(_to_columns(validation_x[block]))
        if log_det is None:
            return -model.info["held_out"]
        log_dets.append(log_det.flatten())
    loss = model.info["held_out"] + float(torch.cat(log_dets).mean())
    variances = compute_principal_axes(standardized.T @ standardized)[0]
    rank = int((variances > MIN_RELATIVE_VARIANCE * variances[-1]).sum())
    if rank > latent_count:
        z = torch.as_tensor(model.transform(x[rows], labels[rows]))
        residuals = _compute_normal_residuals(model.estimator, standardized, z, is_training)
        loss += _compute_gaussian_loss(residuals, is_training, rank - latent_count)
    return -loss
