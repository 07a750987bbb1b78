"""Principal components of images: a few orthonormal coordinates that preserve distances."""

import torch
from torch import Tensor, nn

from causalshift.utils.batch import to_unit_range
from causalshift.utils.linalg import compute_principal_axes

MAX_COMPONENT_COUNT = 48
MIN_RELATIVE_STD = 0.01  # of a component that is kept, relative to the largest
SAMPLE_ROW_COUNT = 3000
MAX_SAMPLE_VALUE_COUNT = 2**27  # large images have a smaller sample
CHUNK_ROW_COUNT = 256


def _sample_rows(x: Tensor) -> Tensor:
    row_count = min(SAMPLE_ROW_COUNT, MAX_SAMPLE_VALUE_COUNT // x.shape[1])
    return to_unit_range(x[torch.randperm(len(x))[:row_count]])


class ImagePCA(nn.Module):
    """An orthogonal projection of flattened images.

    Args:
        column_count: The number of values in an image.
        component_count: The number of components.
    """

    axes: Tensor  # (1, component, column)
    mean: Tensor  # (1, column, 1)

    def __init__(self, column_count: int, component_count: int) -> None:
        super().__init__()
        self.register_buffer("axes", torch.zeros(1, component_count, column_count))
        self.register_buffer("mean", torch.zeros(1, column_count, 1))

    @classmethod
    def from_images(cls, x: Tensor, min_component_count: int) -> ImagePCA:
        """Fit the non-negligible components of `x` (row, column), `min_component_count` or more."""
        sample = _sample_rows(x)
        _, singular_values, axes = torch.pca_lowrank(sample, min(MAX_COMPONENT_COUNT, len(sample)))
        is_kept = singular_values > MIN_RELATIVE_STD * singular_values[0]
        component_count = max(min_component_count, int(is_kept.sum()))
        pca = cls(x.shape[1], component_count).to(x.device)
        pca.axes[0], pca.mean[0, :, 0] = axes.T[:component_count], sample.mean(0)
        return pca

    def transform(self, x: Tensor) -> Tensor:
        """Map `x` (column, ...) in [0, 1] to (component, ...)."""
        components = self.axes[0] @ x.flatten(1) - self.axes[0] @ self.mean[0]
        return components.unflatten(1, x.shape[1:])

    def transform_rows(self, x: Tensor) -> Tensor:
        """Map `x` (row, column), uint8 or in [0, 1], to (row, component), in chunks."""
        # Preallocated: small results between large temporaries would fragment the heap.
        components = self.axes.new_empty(len(x), self.axes.shape[1])
        chunks = zip(components.split(CHUNK_ROW_COUNT), x.split(CHUNK_ROW_COUNT), strict=True)
        for output, chunk in chunks:
            output.copy_(self.transform(to_unit_range(chunk).T).T)
        return components

    def inverse_transform(self, h: Tensor) -> Tensor:
        """Map `h` (1, component, ...) to (1, column, ...)."""
        return (self.axes.mT @ h.flatten(2) + self.mean).unflatten(2, h.shape[2:])


def estimate_tangent_space(x: Tensor, dimension: int) -> Tensor:
    """Find the principal directions from rows to their nearest neighbors.

    The directions of largest variance can all belong to one curved latent, and miss another. A
    projection onto these directions is less likely to map distinct points together.

    Args:
        x: Shape (row, column).
        dimension: The number of directions.

    Returns:
        Orthonormal directions, shape (column, dimension).
    """
    sample = _sample_rows(x).unique(dim=0)
    nearest_indices = torch.cdist(sample, sample).fill_diagonal_(torch.inf).argmin(1)
    directions = nn.functional.normalize(sample - sample[nearest_indices], dim=1)
    return compute_principal_axes(directions.T @ directions, dimension)[1]
