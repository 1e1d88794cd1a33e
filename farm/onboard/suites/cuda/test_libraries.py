"""One or two calls into each CUDA library that torch loads."""

import importlib.util
import math
from typing import Tuple

import numpy as np
import pytest
import torch
import torch.fft  # In torch 1.7 the name is a function until this is imported.
from torch.nn import functional

from .. import reference
from ..cases import tensor
from ..faults import Array, Fault, expect, values
from ..reference import matmul, sample

TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-12}


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("batch", [(), (3,)], ids=["single", "batched"])
def test_cublas(gpu: str, batch: Tuple[int, ...], dtype: str) -> None:
    left, right = sample(*batch, 48, 64), sample(*batch, 64, 40, seed=1)
    got = tensor(left, gpu, dtype) @ tensor(right, gpu, dtype)
    expect("matmul", got, matmul(left, right), TOLERANCES[dtype])


@pytest.fixture
def cudnn(gpu: str) -> str:
    """Without this check torch would quietly use its own, slower, kernels."""
    if gpu != "cpu" and not torch.backends.cudnn.is_available():
        raise Fault("missing-cudnn", f"torch {torch.__version__} was built without cuDNN.")
    return gpu


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_cudnn_convolution(cudnn: str, dtype: str) -> None:
    arrays = sample(2, 8, 12, 14), sample(16, 8, 3, 3, seed=1)
    upstream = sample(2, 16, 10, 12, seed=2)
    images, kernels = (tensor(array, cudnn, dtype).requires_grad_() for array in arrays)
    got = functional.conv2d(images, kernels)
    got.backward(tensor(upstream, cudnn, dtype))

    by_image, by_kernel = reference.conv2d_gradients(*arrays, upstream)
    expect("conv2d", got, reference.conv2d(*arrays), TOLERANCES[dtype])
    expect("conv2d's gradient by its input", images.grad, by_image, TOLERANCES[dtype])
    expect("conv2d's gradient by its weight", kernels.grad, by_kernel, TOLERANCES[dtype])


def test_cudnn_batch_norm(cudnn: str) -> None:
    images = sample(4, 3, 8, 8)
    got = torch.nn.BatchNorm2d(3).to(cudnn)(tensor(images, cudnn))
    expect("batch_norm", got, reference.normalised(images, (0, 2, 3)))


def test_cudnn_recurrent_network(cudnn: str) -> None:
    """From cuDNN 8 on, this is in a library of its own that is loaded late."""
    steps, by_input, by_state = sample(5, 2, 6), sample(8, 6, seed=1), sample(8, 8, seed=2) / 4
    network = torch.nn.RNN(6, 8, bias=False)
    weights = {"weight_ih_l0": by_input, "weight_hh_l0": by_state}
    network.load_state_dict({name: tensor(array, "cpu") for name, array in weights.items()})
    state = np.zeros((2, 8))
    for step in steps:
        state = reference.tanh(matmul(step, by_input.T) + matmul(state, by_state.T))
    expect("rnn_tanh", network.to(cudnn)(tensor(steps, cudnn))[1][0], state)


@pytest.mark.parametrize("length", [64, 61])
def test_cufft(gpu: str, length: int) -> None:
    signal = sample(length)
    angles = -2 * math.pi / length * np.outer(np.arange(length // 2 + 1), np.arange(length))
    spectrum = np.einsum("pkn,n->kp", np.stack([np.cos(angles), np.sin(angles)]), signal)
    got = torch.fft.rfft(tensor(signal, gpu))
    expect("rfft", torch.view_as_real(got), spectrum)
    expect("irfft", torch.fft.irfft(got, length), signal)


def test_cusolver_inverse(gpu: str) -> None:
    matrix = sample(16, 16) + 8 * np.eye(16)
    got = torch.inverse(tensor(matrix, gpu))
    expect("inverse", tensor(matmul(values(got), matrix), gpu), np.eye(16))


def test_cusolver_factorisations(gpu: str) -> None:
    if not hasattr(torch.linalg, "svdvals"):
        pytest.skip("Before torch 1.9 these need MAGMA, which JetPack does not have.")
    lower = np.tril(sample(16, 16)) + 4 * np.eye(16)
    expect("cholesky", torch.linalg.cholesky(tensor(matmul(lower, lower.T), gpu)), lower)

    normal, singular = sample(16), np.arange(16.0, 0, -1)
    reflection = np.eye(16) - 2 * np.outer(normal, normal) / (normal**2).sum()
    expect("svdvals", torch.linalg.svdvals(tensor(reflection * singular, gpu)), singular)


def test_curand(gpu: str) -> None:
    def draw(distribution: str, seed: int) -> Array:
        generator = torch.Generator(gpu).manual_seed(seed)
        return values(getattr(torch, distribution)(100_000, generator=generator, device=gpu))

    # Each bound is over six standard errors wide.
    uniform, normal = draw("rand", 1), draw("randn", 1)
    assert uniform.min() >= 0 and uniform.max() < 1
    assert (uniform.mean(), uniform.var()) == pytest.approx((1 / 2, 1 / 12), abs=0.006)
    assert (normal.mean(), normal.std()) == pytest.approx((0, 1), abs=0.02)
    assert (abs(normal) < 1).mean() == pytest.approx(math.erf(math.sqrt(0.5)), abs=0.01)
    assert np.array_equal(draw("rand", 1), uniform), "One seed gave two sequences."
    assert not np.array_equal(draw("rand", 2), uniform), "Two seeds gave one sequence."


def test_half_precision_accumulates_in_single(gpu: str) -> None:
    """Summed in half precision, ones would stop at 2048 and this variance would overflow."""
    expect("sum", torch.ones(4096, dtype=torch.half, device=gpu).sum(), 4096)
    wide = np.array([[-300.0, 300.0] * 8])
    got = functional.layer_norm(tensor(wide, gpu, np.float16), [16])
    expect("layer_norm", got, wide / 300, TOLERANCES["float16"])


def test_torchvision_nms(gpu: str) -> None:
    if importlib.util.find_spec("torchvision") is None:
        pytest.skip("torchvision is not installed.")
    from torchvision.ops import nms

    # The second overlaps the first by 81/119 and the third by nothing.
    boxes = tensor([[0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30]], gpu)
    expect("nms", nms(boxes, tensor([0.8, 0.9, 0.7], gpu), 0.5), [1, 2])
