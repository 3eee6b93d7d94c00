"""`hlive tune` on real programs. The search itself is tested in tests/unit/search_test.c, with no clock."""

import json
import math
import os
import pty
import signal
from pathlib import Path

import pytest
from harness import HLIVE, PYTHON, ROOT, hlive, run
from test_python import python

pytestmark = [pytest.mark.usefixtures("trial_cache"), pytest.mark.xdist_group("trials")]
CORPUS = ROOT / "tests" / "bench" / "corpus"


def tune_until_a_gain(spawn, *arguments):
    """With Ctrl-C after the first gain that it tells a terminal of, so that no budget depends on the machine's load."""
    ours, theirs = pty.openpty()
    with open(ours, errors="replace") as terminal:
        process = spawn(HLIVE, "tune", "--budget", 170, *arguments, stderr=theirs)
        os.close(theirs)
        heard = []
        while not (heard and heard[-1].startswith("hlive: ") and "s to " in heard[-1]):
            heard.append(terminal.readline())
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate()
    assert process.returncode == 0
    return output, heard


def test_the_schedule_can_be_pasted_and_the_steps_make_up_its_gain(spawn):
    # Its sines are worked out thousands of times over, so that a gain shows through any noise.
    program = [PYTHON, CORPUS / "resize.py", "naive", "--scale", 0.2, "--runs", 1]
    output, heard = tune_until_a_gain(spawn, "--json", "--", *program)
    [tuned] = json.loads(output)["pipelines"]
    assert (tuned["name"], tuned["outputs_agree"], tuned["cut_short"]) == ("out", True, True)
    assert tuned["error"] <= tuned["tolerance"]
    kept = [step for step in tuned["steps"] if step["kept"]]
    assert all(step["kind"] and step["func"] and step["reason"] for step in kept)
    assert "weight.compute_" in " ".join(step["fix"] for step in kept)
    assert math.prod(step["speedup"] for step in kept) == pytest.approx(tuned["before_ns"] / tuned["after_ns"])
    assert "weight.compute_" in tuned["schedule"]["cpp"]

    Path("pasted.py").write_text(tuned["schedule"]["python"])
    [own] = (json.loads(line) for line in heard if line.startswith("{"))
    assert json.loads(run(*program, "--paste", "pasted.py").stdout)["sum"] == pytest.approx(own["sum"], rel=1e-5)


def test_the_text_follows_the_programs_own_output(spawn):
    output, _ = tune_until_a_gain(spawn, "--", PYTHON, CORPUS / "conv.py", "naive", "--scale", 0.3, "--runs", 1)
    own, headline, _, first_step, *_ = output.splitlines()
    assert json.loads(own)["sum"] > 0
    assert headline.startswith("relu: from ") and "x as fast" in headline
    assert first_step.startswith("  1. ") and "register_reuse" in first_step
    assert "# Python, after the program's own schedule\n" in output and "// C++, after" in output


def test_a_block_of_python_is_tuned_to_the_end_with_the_autoschedulers_beside_it(tmp_path):
    python(
        """
        with hlive.tune(budget=170) as tuning:
            small = ramp("small")
            small.realize([4, 3])
            with pytest.raises(hlive.Error, match="nothing has been tuned"):
                tuning.json()
        assert "HLIVE_TRIALS" not in os.environ
        [tuned] = tuning.json()["pipelines"]
        assert (tuned["name"], tuned["outputs_exact"], tuned["cut_short"]) == ("small", True, False)
        assert "Adams2019" in [each["name"] for each in tuned["autoschedulers"] if each["run_ns"]]
        assert str(tuning).startswith("small: ") and "until nothing was left to try" in str(tuning)
        assert tuning.schedule() == tuning.schedule("small") == tuned["schedule"]["python"]
        assert "What tuning gains" in tuning._repr_html_() and "<h3>Before <code>small</code>" in tuning.page().html
        with pytest.raises(hlive.Error, match="only small"):
            tuning.schedule("large")

        with pytest.raises(ZeroDivisionError), hlive.tune():
            1 / 0
        with pytest.raises(hlive.Error, match="pipeline"), hlive.tune():
            pass
        with pytest.raises(hlive.Error, match="--budget"), hlive.tune(budget=-1):
            pass
        """,
        tmp_path,
    )


def test_bad_usage_and_a_program_with_no_pipeline_are_named():
    assert "name a program" in hlive("tune", status=2).stderr
    assert "--budget" in hlive("tune", "--budget", "soon", "--", "true", status=2).stderr
    assert "pipeline" in hlive("tune", "--", "true", status=1).stderr
    hlive("tune", "--", "sh", "-c", "exit 7", status=7)
