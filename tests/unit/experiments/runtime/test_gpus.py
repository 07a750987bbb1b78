import pytest

from causalshift.experiments.runtime.gpus import acquire_device, acquire_gpu, get_job_device


def test_jobs_use_every_gpu_before_they_share_one(tmp_path):
    with acquire_gpu(2, tmp_path) as first:
        with acquire_gpu(2, tmp_path) as second, acquire_gpu(2, tmp_path) as third:
            assert (first, second, third) == (0, 1, 0)
        with acquire_gpu(2, tmp_path) as fourth:
            assert fourth == 1


@pytest.mark.parametrize(
    ("device", "resources", "expected"),
    [
        ("auto", {"gpu": 1}, "auto"),
        ("auto", {"gpu": 0, "gres": "scratch:10G"}, "cpu"),
        ("cuda", {"gpu": 0, "gres": "gpu:a100:1"}, "cuda"),
        ("cuda", {"gpu": 0}, None),
        ("cpu", {"gpu": 1}, "cpu"),
    ],
)
def test_job_uses_gpu_only_if_it_has_requested_one(device, resources, expected):
    assert get_job_device(device, resources) == expected


def test_cuda_without_requested_gpu_raises():
    with pytest.raises(ValueError, match=r"'cuda', but .* gpu=0"), acquire_device(None):
        pass
