"""Inputs and expected values that owe nothing to torch or to a BLAS, either of which can be wrong.

`np.einsum` runs NumPy's own loops, where `@` and `np.dot` would call a BLAS.
"""

import math
from typing import Any, Callable, Iterator, Tuple

import numpy as np

from .faults import Array


def sample(*shape: int, seed: int = 0) -> Array:
    """Values in [-1, 1] that are the same on every machine, and exact in half precision."""
    return np.random.RandomState(seed).randint(-256, 257, shape) / 256


def each(function: Callable[..., float]) -> Callable[..., Array]:
    """A function of `math`, applied to every element."""
    return np.vectorize(function, otypes=[np.float64])


tanh = each(math.tanh)


def matmul(left: Array, right: Array) -> Array:
    return np.einsum("...ik,...kj->...ij", left, right)


def windows(images: Array, size: int) -> Iterator[Tuple[int, int, Array]]:
    """For each position in a square kernel, the view of `images` that it meets."""
    height, width = (extent - size + 1 for extent in images.shape[2:])
    for row in range(size):
        for column in range(size):
            yield row, column, images[:, :, row : row + height, column : column + width]


def conv2d(images: Array, kernels: Array) -> Array:
    return sum(
        np.einsum("nchw,oc->nohw", window, kernels[:, :, row, column])
        for row, column, window in windows(images, kernels.shape[-1])
    )


def conv2d_gradients(images: Array, kernels: Array, upstream: Array) -> Tuple[Array, Array]:
    by_image, by_kernel = np.zeros_like(images), np.zeros_like(kernels)
    for row, column, window in windows(images, kernels.shape[-1]):
        by_kernel[:, :, row, column] = np.einsum("nchw,nohw->oc", window, upstream)
    for row, column, window in windows(by_image, kernels.shape[-1]):
        window += np.einsum("nohw,oc->nchw", upstream, kernels[:, :, row, column])
    return by_image, by_kernel


def normalised(array: Array, axes: Any) -> Array:
    deviation = np.sqrt(array.var(axes, keepdims=True) + 1e-5)
    return (array - array.mean(axes, keepdims=True)) / deviation


def softmax(rows: Array) -> Array:
    return np.exp(rows) / np.exp(rows).sum(-1, keepdims=True)
