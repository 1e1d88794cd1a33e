"""Kernels that torch launches with 1024 threads a block, on inputs large enough that it does.

The Nano and the TX2 have half the registers a block of other GPUs, and an unpatched build fails
there with "too many resources requested for launch".
"""

from typing import Any, Callable, Dict, Tuple

import numpy as np
import pytest
import torch
from torch.nn import functional

from .. import reference
from ..cases import tensor
from ..faults import Array, Fault, expect, values

IMAGES = reference.sample(2, 4, 64, 64)
ROWS = IMAGES.reshape(8, 4096)
BLOCKS = IMAGES.reshape(2, 4, 32, 2, 32, 2)
KERNELS = reference.sample(4, 4, 3, 3, seed=1)


def without_cudnn(images: Any) -> Any:
    with torch.backends.cudnn.flags(enabled=False):
        return functional.conv2d(images, tensor(KERNELS, images.device))


def sampled_at_pixels(images: Any) -> Any:
    axis = np.linspace(-1, 1, 64)
    grid = tensor([np.stack(np.meshgrid(axis, axis), -1)] * 2, images.device)
    with torch.backends.cudnn.flags(enabled=False):
        return functional.grid_sample(images, grid, align_corners=True)


def halved(images: Any) -> Any:
    return functional.interpolate(images, size=32, mode="bilinear", align_corners=False)


LAUNCHES: Dict[str, Tuple[Callable[[Any], Any], Array, Array]] = {
    "softmax": (lambda x: x.softmax(1), ROWS, reference.softmax(ROWS)),
    "layer_norm": (lambda x: functional.layer_norm(x, [4096]), ROWS, reference.normalised(ROWS, 1)),
    "cumsum": (lambda x: x.cumsum(1), ROWS, ROWS.cumsum(1)),
    "sort": (lambda x: x.sort(1)[0], ROWS, np.sort(ROWS, 1)),
    "topk": (lambda x: x.topk(1024, 1)[0], ROWS, -np.sort(-ROWS, 1)[:, :1024]),
    "var": (lambda x: x.var(), ROWS, ROWS.var(ddof=1)),
    "max_pool2d": (lambda x: functional.max_pool2d(x, 2), IMAGES, BLOCKS.max((3, 5))),
    "avg_pool2d": (lambda x: functional.avg_pool2d(x, 2), IMAGES, BLOCKS.mean((3, 5))),
    "upsample_bilinear2d": (halved, IMAGES, BLOCKS.mean((3, 5))),
    "upsample_nearest2d": (
        lambda x: functional.interpolate(x, size=128),
        IMAGES,
        IMAGES.repeat(2, 2).repeat(2, 3),
    ),
    "grid_sample": (sampled_at_pixels, IMAGES, IMAGES),
    "im2col": (without_cudnn, IMAGES, reference.conv2d(IMAGES, KERNELS)),
}


@pytest.mark.parametrize("operator", LAUNCHES)
def test_large_launch(gpu: str, operator: str) -> None:
    function, given, expected = LAUNCHES[operator]
    leaf = tensor(given, gpu).requires_grad_()
    try:
        got = function(leaf)
        got.backward(torch.ones_like(got))  # The backward kernels need the most registers.
        expect(operator, got, expected)
    except RuntimeError as error:
        if "too many resources" not in str(error):
            raise
        raise Fault(
            "thread-limit",
            f"{operator}: too many resources requested for launch. A Nano or a TX2 needs a build "
            "that is patched to use 512 threads a block.",
        ) from error
    assert np.isfinite(values(leaf.grad)).all(), f"The gradient of {operator} is not finite."
