"""Uses the optional parts of a JetPack build, on the CPU. Expected values come from NumPy.

farm validate --host orin-nx-01 --tests examples/checks
"""

import numpy as np
import pytest
import torch


def needs(is_built_in, part):
    """`farm build --dry-run` says which parts a recipe leaves out, and why."""
    return pytest.mark.skipif(not is_built_in, reason=f"This build has no {part}.")


def whole_numbers(*shape):
    """Small enough that every sum below is exact, in int8 as in float32."""
    return np.random.RandomState(sum(shape)).randint(-3, 4, shape).astype(np.float32)


@needs("qnnpack" in torch.backends.quantized.supported_engines, "QNNPACK")
def test_a_quantized_linear_layer_gives_right_values():
    torch.backends.quantized.engine = "qnnpack"
    rows, weight, bias = whole_numbers(5, 12), whole_numbers(9, 12), whole_numbers(9)
    layer = torch.nn.quantized.Linear(12, 9)
    layer.scale, layer.zero_point = 1.0, 128
    layer.set_weight_bias(
        torch.quantize_per_tensor(torch.from_numpy(weight), 1.0, 0, torch.qint8),
        torch.from_numpy(bias),
    )

    output = layer(torch.quantize_per_tensor(torch.from_numpy(rows), 1.0, 128, torch.quint8))

    expected = np.einsum("ri,oi->ro", rows, weight) + bias
    np.testing.assert_array_equal(output.dequantize().numpy(), expected)


def test_the_profiler_records_an_operator():
    square = torch.ones(16, 16)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        for _ in range(3):
            torch.mm(square, square)

    (products,) = [each for each in profile.key_averages() if each.key == "aten::mm"]
    assert products.count == 3
    assert products.cpu_time_total > 0


def with_onednn(image, kernel):
    return torch.mkldnn_convolution(image, kernel, None, [0, 0], [1, 1], [1, 1], 1)


def with_xnnpack(image, kernel):
    packed = torch.ops.prepacked.conv2d_clamp_prepack(kernel, None, [1, 1], [0, 0], [1, 1], 1)
    return torch.ops.prepacked.conv2d_clamp_run(image, packed)


@pytest.mark.parametrize(
    "convolve",
    [
        pytest.param(with_onednn, marks=needs(torch.backends.mkldnn.is_available(), "oneDNN")),
        pytest.param(with_xnnpack, marks=needs(torch._C._is_xnnpack_enabled(), "XNNPACK")),
    ],
)
def test_a_convolution_gives_right_values(convolve):
    image, kernel = whole_numbers(2, 8, 10, 10), whole_numbers(6, 8, 3, 3)

    output = convolve(torch.from_numpy(image), torch.from_numpy(kernel))

    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), axis=(2, 3))
    expected = np.einsum("nchwyx,ocyx->nohw", windows, kernel)
    np.testing.assert_allclose(output.numpy(), expected, atol=1e-3)


def test_gloo_gathers_a_tensor(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    # Both outlive the group: torch 2.0 can deadlock if Gloo's thread frees one while it ends.
    sent, gathered = torch.arange(4.0), [torch.zeros(4)]

    torch.distributed.all_gather(gathered, sent)

    torch.distributed.destroy_process_group()
    assert gathered[0].tolist() == [0, 1, 2, 3]
