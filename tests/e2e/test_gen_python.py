"""`hlive gen` on Python generators, which need a Halide from pip."""

import os
import re
import shutil
from pathlib import Path

import numpy
import pytest
from harness import PIP_PYTHON, ROOT, hlive, hlive_json, stats
from PIL import Image
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

pytestmark = pytest.mark.xdist_group("gen_python")
ENVIRONMENT = Path(PIP_PYTHON).parents[1]
EXAMPLE = ROOT / "examples" / "blur_generator.py"

FILLER = """
import halide as hl
import early
print("noise on stdout")

@hl.generator()
class Filler:
    kind = hl.GeneratorParam(hl.UInt(8))
    filled = hl.OutputBuffer(hl.Int(32), 1)

    def configure(self):
        self.lanes = self.natural_vector_size(self.kind)

    def generate(self):
        import late
        self.filled[hl.Var("x")] = early.VALUE + late.VALUE + 100 * self.kind.bits()

hl.main()
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def activated(isolated, cache, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(ENVIRONMENT))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))


def test_lists_and_describes():
    source = shutil.copy(EXAMPLE, "-it's a $(generator).py")
    assert hlive("gen", "--list", "--", source, env={"CXX": "absent"}).stdout == "blur\ngamma_curve\n"
    assert hlive("gen", EXAMPLE, "-g", "blur", "--describe").stdout == (
        "Generator blur\nParameters:\n  strip: int, default 16\n  scheduled: bool, default true\n"
        "Inputs:\n  input: uint8, 3-D buffer, estimate 768x512x3\n"
        "Outputs:\n  blur_y: uint8, 3-D buffer, estimate 768x512x3\n"
    )


def test_parameters_inputs_and_the_window(open_window):
    picture = numpy.arange(40 * 48, dtype=numpy.uint8).reshape(40, 48)
    Image.fromarray(picture).save("picture.png")
    command = ["gen", EXAMPLE, "-g", "gamma_curve", "way=encode", "input=picture.png", "exponent=4"]
    hlive(*command, "-o", "x.hlive")
    hlive("snapshot", "-t", "x.hlive", "-f", "corrected", "values.npy")
    assert numpy.load("values.npy") == pytest.approx((picture / 255) ** 0.25, abs=1e-5)
    window = open_window(*command, "--speed", "max")
    window.wait_for("state Ended")
    window.click("Loop nest")
    window.wait_for(re.compile(r".*corrected\.s0\.y.*"), window.wait_for("panel Loop nest"))


def test_an_autoscheduler_changes_the_schedule_only():
    blur = ["gen", EXAMPLE, "-g", "blur", "--size", "768x512x1"]
    hlive(*blur, "-o", "hand.hlive")
    hlive(*blur, "scheduled=false", "autoscheduler=Mullapudi2016", "autoscheduler.parallelism=4", "-o", "auto.hlive")
    result = hlive_json("diff", "hand.hlive", "auto.hlive")
    assert result["outputs_agree"] and result["totals"]["a"]["tasks"] == 32 != result["totals"]["b"]["tasks"]
    assert result["totals"]["a"]["time_ns"] > 0


def test_untraced_and_with_no_display_it_prints_a_profile():
    printed = hlive("gen", EXAMPLE, "-g", "blur", "--trace", "none").stdout
    assert printed.startswith("blur: ") and "for blur_x.s0.x" in printed


def test_tuning_times_the_generators_own_schedule_on_the_inputs_given():
    words = ["gen", EXAMPLE, "-g", "gamma_curve", "--size", "4x2", "exponent=3", "--tune"]
    [tuned] = hlive_json(*words, "--budget", 170)["pipelines"]
    assert tuned["outputs_agree"] and 0 < tuned["after_ns"] <= tuned["before_ns"]
    assert any(each["run_ns"] for each in tuned["autoschedulers"])
    assert "--report does not go with --tune" in hlive(*words, "--report", status=2).stderr
    assert "--output does not go with --tune" in hlive(*words, "-o", "x.hlive", status=2).stderr
    assert "--budget goes with --tune" in hlive("gen", EXAMPLE, "--budget", 1, status=2).stderr


def test_a_change_to_any_imported_module_builds_again():
    def run():
        said = hlive("gen", "source/filler.py", "kind=uint16", "--size", "4", "-o", "x.hlive").stderr
        return stats("x.hlive")["filled"]["max_value"], "generating" in said

    Path("source").mkdir()
    for name, text in {"filler": FILLER, "early": "VALUE = 10", "late": "VALUE = 1"}.items():
        Path(f"source/{name}.py").write_text(text)
    assert hlive("gen", "source/filler.py", "--list").stdout == "Filler\n"
    assert run() == (1611, True)
    assert run() == (1611, False)
    Path("source/early.py").write_text("VALUE = 20")
    assert run() == (1621, True)
    Path("source/late.py").write_text("VALUE = 2")
    assert run() == (1622, True)
    assert not Path("source/__pycache__").exists()


def test_errors_name_their_cause():
    def failure(text, *arguments, **options):
        Path("bad.py").write_text(text)
        return hlive("gen", "bad.py", "-o", "x.hlive", *arguments, status=1, **options).stderr

    said = failure("x = 1\n1 / 0\n")
    assert 'bad.py", line 2' in said and "ZeroDivisionError" in said and "hlive-generator.py" not in said
    assert "SyntaxError" in failure("def (")
    assert "hlive run -- python3 bad.py" in failure("import halide")
    example = EXAMPLE.read_text()
    Path("exits.py").write_text(f"{example}\nraise SystemExit(hl.main())\n")
    assert "blur" in hlive("gen", "exits.py", "--list").stdout
    said = failure(example.replace("self.strip", "self.stripe"), "-g", "blur")
    assert "no attribute 'stripe'" in said and "bad.py(" in said
    assert "scheduled takes true or false" in failure(example, "-g", "blur", "scheduled=maybe")
    assert "needs a C++ compiler" in failure(example, "-g", "blur", env={"CXX": "absent"})
    assert "has no Halide: pip install" in failure(example, env={"VIRTUAL_ENV": None, "PATH": "/nowhere"})
    assert "too old" in failure(example, env={"VIRTUAL_ENV": None, "PATH": os.defpath})
    assert "virtual environment" in failure(example, "--halide", "/usr")
