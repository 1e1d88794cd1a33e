import pytest

from farm.onboard.suites.gpu_rules import advice, has_kernels


@pytest.mark.parametrize(
    ("built", "capability", "cuda", "fits"),
    [
        (["sm_53", "sm_62", "sm_72"], (7, 2), 10, True),
        (["sm_70", "compute_70"], (7, 2), 10, False),
        (["sm_80", "sm_86", "sm_90"], (8, 7), 12, False),
        (["sm_80", "sm_110"], (8, 7), 13, True),
        (["sm_80", "sm_110"], (11, 0), 13, True),
        (["sm_80", "sm_90a"], (8, 6), 12, True),
        (["sm_89"], (8, 6), 12, False),
        (["compute_87"], (8, 7), 12, False),
    ],
)
def test_which_builds_fit_a_gpu(built, capability, cuda, fits):
    assert has_kernels(built, capability, cuda) is fits


def test_advice_follows_the_devices(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert "no NVIDIA device" in advice(tmp_path)
    (tmp_path / "nvmap").touch()
    assert "not newer than the driver's" in advice(tmp_path)
    monkeypatch.setattr("os.access", lambda *_: False)  # No mode keeps root out.
    assert "group `video`" in advice(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "unset it" in advice(tmp_path)
