"""The encoder and decoder for images: Tables 1 and 2 of both papers. They hold one restart.

The columns of x are a flattened (height, width, channel) image. The encoder pads its sides to
multiples of `TOTAL_STRIDE`, and the decoder crops them.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, conv_transpose2d, leaky_relu, pad

from causalshift.nn.layers import LAYER_LR_MULTIPLIER, NEGATIVE_SLOPE, BatchedMLP
from causalshift.utils.parameters import ParameterGroup

CHANNEL_COUNT = 32
KERNEL_SIZE = 4
MLP_WIDTH = 30
TOTAL_STRIDE = 16  # of four convolutions of stride 2


class _Convolution(nn.Module):
    """Halves the height and width, or doubles them if `transposed`.

    The filters are stored as the rows of a matrix, which SOAP can precondition.
    """

    def __init__(self, input_channels: int, output_channels: int, transposed: bool = False) -> None:
        super().__init__()
        self.transposed = transposed
        filter_count, filter_depth = (
            (input_channels, output_channels) if transposed else (output_channels, input_channels)
        )
        fan_in = input_channels * KERNEL_SIZE**2 // (4 if transposed else 1)
        self.filters = nn.Parameter(
            torch.randn(1, filter_count, KERNEL_SIZE**2 * filter_depth) / fan_in**0.5
        )
        self.bias = nn.Parameter(torch.zeros(1, output_channels))

    def get_parameter_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup(self.filters, True, LAYER_LR_MULTIPLIER)]

    def forward(self, images: Tensor) -> Tensor:
        filters = self.filters[0].unflatten(1, (KERNEL_SIZE, KERNEL_SIZE, -1)).permute(0, 3, 1, 2)
        convolve = conv_transpose2d if self.transposed else conv2d
        return convolve(images, filters, self.bias[0], stride=2, padding=1)


def _compute_bottleneck_shape(input_shape: tuple[int, ...]) -> tuple[int, ...]:
    return *(math.ceil(side / TOTAL_STRIDE) for side in input_shape[:2]), CHANNEL_COUNT


def _to_images(columns: Tensor, image_shape: tuple[int, ...]) -> Tensor:
    """Return (row, channel, height, width) in channels-last memory, the fastest on a CPU."""
    return columns.T.contiguous().unflatten(1, image_shape).permute(0, 3, 1, 2)


def _to_columns(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).flatten(1).T


class ImageEncoder(BatchedMLP):
    """Four convolutions, then an MLP.

    Args:
        restart_count: Must be 1.
        input_shape: (height, width, channel) of an image.
        latent_count: The number of outputs.
    """

    def __init__(self, restart_count: int, input_shape: tuple[int, ...], latent_count: int) -> None:
        bottleneck_size = math.prod(_compute_bottleneck_shape(input_shape))
        super().__init__((restart_count,), bottleneck_size, MLP_WIDTH, latent_count)
        self.input_shape = input_shape
        input_channels = input_shape[-1], *[CHANNEL_COUNT] * 3
        self.convolutions = nn.ModuleList(
            _Convolution(channel_count, CHANNEL_COUNT) for channel_count in input_channels
        )

    def compute_hidden(self, h: Tensor, environment_bias: Tensor | None = None) -> Tensor:
        """Map `h` (column, row) to (1, width, row). `environment_bias` enters the MLP."""
        images = _to_images(h, self.input_shape)
        bottom, right = (-side % TOTAL_STRIDE for side in self.input_shape[:2])
        if bottom or right:
            images = pad(images, (0, right, 0, bottom))
        for convolution in self.convolutions:
            images = leaky_relu(convolution(images), NEGATIVE_SLOPE, inplace=True)
        return super().compute_hidden(_to_columns(images), environment_bias)


class ImageDecoder(BatchedMLP):
    """An MLP, then four transposed convolutions. The arguments are those of `ImageEncoder`."""

    def __init__(self, restart_count: int, input_shape: tuple[int, ...], latent_count: int) -> None:
        bottleneck_shape = _compute_bottleneck_shape(input_shape)
        super().__init__((restart_count,), latent_count, MLP_WIDTH, math.prod(bottleneck_shape))
        self.input_shape, self.bottleneck_shape = input_shape, bottleneck_shape
        output_channels = *[CHANNEL_COUNT] * 3, input_shape[-1]
        self.convolutions = nn.ModuleList(
            _Convolution(CHANNEL_COUNT, channel_count, transposed=True)
            for channel_count in output_channels
        )

    def forward(self, h: Tensor, environment_bias: Tensor | None = None) -> Tensor:
        """Map `h` (1, latent, row) to (1, column, row). `environment_bias` is ignored."""
        images = _to_images(super().forward(h)[0], self.bottleneck_shape)
        for convolution in self.convolutions:
            images = convolution(leaky_relu(images, NEGATIVE_SLOPE, inplace=True))
        height, width = self.input_shape[:2]
        return _to_columns(images[..., :height, :width])[None]
