"""`hlive gen`: from a generator's source to a recording, a report or the window."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy
import pytest
from harness import PIP_PYTHON, PYTHON, ROOT, hlive, hlive_json, stats
from PIL import Image
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

pytestmark = pytest.mark.xdist_group("gen")
PIP_ENVIRONMENT = Path(PIP_PYTHON).parents[1]

CONFIGURED = """
#include "Halide.h"
using namespace Halide;
struct Configured : Generator<Configured> {
    GeneratorParam<int> extras{"extras", 0};
    GeneratorParam<float> gain{"gain", 1.5f};
    GeneratorParam<LoopLevel> level{"level", LoopLevel::root()};
    Input<Buffer<>> input{"input", 2};
    Output<Buffer<float>> output{"output", 2};
    int lanes = 0;

    void configure() {
        lanes = natural_vector_size<float>();
        if (extras < 1)
            abort();
        add_input<int>("extra");
    }
    void generate() {
        Var x("x"), y("y");
        Func scaled("scaled");
        scaled(x, y) = sqrt(input(x, y) * gain);
        output(x, y) = scaled(x, y) + scaled(x + 1, y);
        scaled.compute_at(level);
        output.vectorize(x, lanes);
    }
};
HALIDE_REGISTER_GENERATOR(Configured, configured)
"""


@pytest.fixture(autouse=True)
def halide_under_test(isolated, monkeypatch):
    if PYTHON == PIP_PYTHON:
        monkeypatch.setenv("VIRTUAL_ENV", str(PIP_ENVIRONMENT))
    else:
        monkeypatch.setenv("Halide_ROOT", "/usr")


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


def test_untraced_it_is_profiled_by_its_loops(source):
    profile = json.loads(hlive("gen", source, "-g", "blur", "--trace", "none", "--json", "-o", "x.hlive").stdout)
    (pipeline,) = profile["pipelines"]
    assert pipeline["name"] == "blur" and pipeline["runs"] >= 2
    assert {"blur_x", "blur_y"} <= {row["func"] for row in profile["loops"] if row["time_share"] and row["stmt_line"]}
    assert "produce blur_y" in hlive("dump", "x.hlive", "--code", "stmt").stdout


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


def test_configure_sees_the_target_and_the_parameters_and_the_bounds_query_is_no_run(source):
    Path("configured.cpp").write_text(CONFIGURED)
    command = ["gen", "configured.cpp", "extras=1", "input.type=uint8"]
    described = hlive(*command, "--describe").stdout
    assert "extras: int32_t, default 0\n  gain: float, default 1.5\n  level: LoopLevel, default root\n" in described
    assert "extra: int32" in described.split("Inputs:")[1]
    hlive(*command, "extra=0", "--size", "256x256", "-o", "x.hlive")
    (measured,) = json.loads(Path("x.hlive.profile").read_text())["pipelines"]
    assert measured["num_allocs"] == measured["runs"]


def test_it_takes_the_halide_of_the_active_python_environment():
    Path("where.cpp").write_text('#include "HalideRuntime.h"\n#error\n')

    def header(*options, **variables):
        variables = {"CXXFLAGS": "-H", "Halide_ROOT": None, "VIRTUAL_ENV": None, "PATH": os.defpath, **variables}
        said = hlive("gen", "where.cpp", "--list", *options, env=variables, status=1).stderr
        return Path(re.search(r"^\. (.*)", said, re.M)[1])

    (from_pip,) = PIP_ENVIRONMENT.resolve().glob("lib/python*/site-packages/halide/include/HalideRuntime.h")
    assert header(VIRTUAL_ENV=PIP_ENVIRONMENT) == from_pip
    assert header(PATH=f"{PIP_ENVIRONMENT}/bin:{os.defpath}") == from_pip
    assert header("--halide", PIP_ENVIRONMENT) == from_pip
    assert header(VIRTUAL_ENV=PIP_ENVIRONMENT, Halide_ROOT="/usr") == header() != from_pip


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
