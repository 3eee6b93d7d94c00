"""torch.compile with Inductor's Halide back end. It needs several gigabytes, so only `./dev torch` runs it."""

import os
from collections import Counter

import numpy
import pytest
import reference
from harness import hlive, hlive_json

TORCH_PYTHON = os.environ.get("HLIVE_TEST_TORCH")
pytestmark = pytest.mark.skipif(not TORCH_PYTHON, reason="./dev torch installs PyTorch and runs this")

KERNELS = ["halide_kernel", "halide_kernel#2"]
MODEL = """
import sys
import numpy, torch
from torch._inductor import config

config.cpu_backend = "halide"
config.halide.cpu_target = sys.argv[1]

@torch.compile
def model(a, b):
    return torch.relu(a + 1) @ b * 2 - a

a, b = torch.rand(64, 64), torch.rand(64, 64)
for _ in range(3):
    result = model(a, b)
assert torch.allclose(result, torch.relu(a + 1) @ b * 2 - a)
numpy.save("result.npy", result.numpy())
"""


def record(target, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "inductor"}
    hlive("record", "-o", "model.hlive", "--", TORCH_PYTHON, "model.py", target, env=env, timeout=900)
    hlive("convert", "model.hlive", "model.hltrace")
    runs = Counter(p.func for p in reference.read("model.hltrace") if p.kind == "begin_pipeline")
    assert runs == dict.fromkeys(KERNELS, 3)


def test_each_kernel_shows_apart_as_it_is(tmp_path):
    record("host", tmp_path)
    assert "cpu_target" in hlive("info", "model.hlive").stdout


def test_with_a_traced_target_each_has_its_elements(tmp_path):
    record("host-trace_all", tmp_path)
    outputs = [row for row in hlive_json("stats", "model.hlive") if row["name"].startswith(("out_ptr", "in_out_ptr"))]
    stored = {row["pipeline"]: row for row in outputs if row["stores"]}
    assert {name: row["stores"] for name, row in stored.items()} == dict.fromkeys(KERNELS, 3 * 64 * 64)
    result = numpy.load("result.npy")
    last = stored["halide_kernel#2"]
    assert (last["min_value"], last["max_value"]) == pytest.approx((result.min(), result.max()))
    assert 1 <= stored["halide_kernel"]["min_value"] < stored["halide_kernel"]["max_value"] <= 2
