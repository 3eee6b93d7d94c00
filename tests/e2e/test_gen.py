"""`hlive gen`: from a generator's source to a recording, a report or the window."""

import json
import re
import shutil
from pathlib import Path

import numpy
import pytest
from harness import ROOT, hlive, hlive_json, stats
from PIL import Image
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

pytestmark = pytest.mark.xdist_group("gen")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return tmp_path_factory.mktemp("it's a $(shop), *")


@pytest.fixture
def source(shop, monkeypatch):
    """The example, under an awkward path, with one cache for the whole file."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(shop))
    return shutil.copy(ROOT / "examples" / "blur_generator.cpp", shop / "my; generators.cpp")


def values(recording, func):
    hlive("snapshot", "-t", recording, "-f", func, "values.npy")
    return numpy.load("values.npy")


def test_lists_and_describes(source):
    assert hlive("gen", source, "--list").stdout == "blur\ngamma_curve\n"
    assert "gamma_curve" in hlive("gen", source, "--report", status=2).stderr
    described = hlive("gen", source, "-g", "blur", "--describe").stdout
    assert "strip: int32_t, default 16" in described
    assert "input: uint8, 3-D buffer, estimate 768x512x3" in described.split("Outputs:")[0]
    assert "blur_y: uint8" in described.split("Outputs:")[1]
    gamma = hlive("gen", source, "-g", "gamma_curve", "--describe").stdout
    assert "way: decode|encode, default decode\n" in gamma and "input: float32, 2-D buffer\n" in gamma


def test_runs_at_the_estimates_and_reports_measured_time(source):
    report = json.loads(hlive("gen", source, "-g", "blur", "--report", "--json").stdout)
    blur_y = next(row for row in report["funcs"] if row["name"] == "blur_y")
    assert blur_y["stores"] == 768 * 512 * 3 and blur_y["tasks"] == 3 * 32
    assert report["totals"]["time_ns"] > 0


def test_a_picture_sets_the_size_and_builds_are_cached(source):
    picture = numpy.arange(40 * 48, dtype=numpy.uint8).reshape(40, 48)
    Image.fromarray(picture).save("a picture.png")
    command = ["gen", source, "-g", "gamma_curve", "input=a picture.png", "exponent=3"]
    hlive(*command, "-o", "cubed.hlive")
    assert values("cubed.hlive", "corrected") == pytest.approx((picture / 255) ** 3, abs=1e-5)
    assert Path("cubed.hlive.profile").exists()
    again = hlive(*command, "--size", "24x20", "-o", "half.hlive")
    assert "compiling" not in again.stderr and "generating" not in again.stderr
    assert values("half.hlive", "corrected") == pytest.approx((picture[::2, ::2] / 255) ** 3, abs=1e-5)


def test_the_window_opens_with_the_stmt_and_the_profile(source, open_window):
    gamma = ["gen", source, "-g", "gamma_curve", "--size", "24x20"]
    hlive(*gamma, "-o", "built.hlive")  # The window is waited for less long than a build may take.
    window = open_window(*gamma, "--speed", "max")
    window.wait_for("state Ended")
    window.wait_for("func corrected")
    window.click("Loop nest")
    window.wait_for(re.compile(r".*corrected\.s0\.y.*"), window.wait_for("panel Loop nest"))
    window.click("Profile")
    window.wait_for("corrected", window.wait_for("panel Profile"))
    window.click("Report")
    window.wait_for("Measured")
    assert window.close()[0] == 0


def test_parameters_and_an_autoscheduler_change_the_schedule_only(source):
    blur = ["gen", source, "-g", "blur", "--size", "768x512x1"]
    hlive(*blur, "-o", "hand.hlive")
    hlive(*blur, "scheduled=false", "autoscheduler=Mullapudi2016", "-o", "auto.hlive")
    result = hlive_json("diff", "hand.hlive", "auto.hlive")
    assert result["outputs_agree"] and result["totals"]["a"]["tasks"] != result["totals"]["b"]["tasks"]
    assert result["totals"]["a"]["time_ns"] > 0 and stats("auto.hlive")["input"]["max_value"] > 200


def test_bad_inputs_are_named(source):
    gamma = ["gen", source, "-g", "gamma_curve", "-o", "x.hlive"]
    assert "--size" in hlive(*gamma, status=2).stderr
    assert "no parameter or input 'colour'" in hlive(*gamma, "colour=red", status=2).stderr
    assert "no autoscheduler 'Adams'" in hlive(*gamma, "autoscheduler=Adams", status=1).stderr
    assert "takes a number" in hlive(*gamma, "exponent=high", status=2).stderr
    assert "absent.png: No such file" in hlive(*gamma, "input=absent.png", status=1).stderr
    assert "NaN" in hlive(*gamma, "--size", "8x8", "input=-1", "exponent=0.5", "--break", "nan", status=1).stderr


def test_the_compilers_errors_pass_through():
    Path("broken.cpp").write_text("int f() {\n    return undeclared;\n}\n")
    assert "broken.cpp:2:12: error" in hlive("gen", "broken.cpp", "--list", status=1).stderr
    assert "No such file" in hlive("gen", "absent.cpp", "--list", status=1).stderr
    assert "no Halide.h under" in hlive("gen", "broken.cpp", "--list", "--halide", ".", status=1).stderr
    assert "--report" in hlive("gen", "broken.cpp", status=1).stderr
