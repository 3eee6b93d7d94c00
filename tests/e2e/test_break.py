"""`hlive record --break` on real pipelines: which event it stops on, and what it says fed it."""

import re

import pytest
import reference
from harness import PROGRAMS, PYTHON, hlive
from live import STEPPER
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

CASES = PROGRAMS / "cases"
BAD_PIXEL = """
import halide as hl
source = hl.Buffer(hl.Float(32), [64, 32], "source")
source.fill(1)
source[37, 20] = float("nan")
x, y, halved, sharp = hl.Var("x"), hl.Var("y"), hl.Func("halved"), hl.Func("sharp")
halved[x, y] = source[x, y] / 2
sharp[x, y] = hl.strict_float(halved[x, y] - halved[x + 1, y])
sharp.vectorize(x, 8).parallel(y)
sharp.realize([56, 32])
"""

BAD_RATIO = """
import halide as hl
source = hl.Buffer(hl.Float(32), [32, 8], "source")
source.fill(1)
source[7, 2] = 0
x, row, scaled, ratio = hl.Var("x"), hl.Var("row"), hl.Func("scaled"), hl.Func("ratio")
scaled[x, row] = hl.sqrt(source[x, row] * hl.Param(hl.Float(32), "gain", 2.0))
ratio[x, row] = source[x, row + 1]
ratio[x, row] = ratio[x, row] / scaled[x + 1, row]
ratio.parallel(row).update(0).vectorize(x, 4).parallel(row)
ratio.realize([16, 4])
"""


def report(condition, *program):
    return hlive("record", "--break", condition, "--", *program, status=1).stderr


def operands(text):
    return sorted(re.findall(r"^    (\S+\(.*\)\S*) = (\S+)$", text, re.MULTILINE))


def test_nan_stops_at_the_first_value_that_is_not_finite():
    text = report("nan", CASES, "nan_inf")
    assert "Inf stored to ratio(0, 0)" in text
    assert operands(text) == [("input(0, 0)", "0")]
    assert "here, or in a Func inlined into it" in text and "give --stmt" in text


def test_one_func_can_be_watched_and_the_cause_lies_before_it():
    text = report("nan:root", CASES, "nan_inf")
    assert "Inf stored to root(0, 0)" in text
    assert operands(text) == [("ratio(0, 0)", "inf")]
    assert "loaded from ratio was not finite already" in text


def test_the_expression_is_shown_as_it_was_written(with_code, open_window):
    expression = "ratio(x, row) = ratio(x, row)/sqrt(source(x + 1, row)*gain)"
    text = hlive("record", "-o", "bad.hlive", "--break", "nan", "--", PYTHON, "-c", BAD_RATIO, status=1).stderr
    assert f"The expression:\n    {expression}\n  The loads" in text

    window = open_window("replay", "bad.hlive", "--speed", "max", "--break", "nan")
    window.wait_for("Inf stored to ratio(6, 2)")
    for panel in ("Breaks", "Inspector"):
        window.click(panel)
        assert " ".join(window.texts(window.wait_for("expression"))) == expression


def test_a_vector_in_a_parallel_loop_reports_only_its_own_lane():
    text = report("nan", PYTHON, "-c", BAD_PIXEL)
    assert "NaN stored to sharp(36, 20)" in text
    assert [value for _, value in operands(text)] == ["1", "nan"]
    assert [name.partition("(")[2] for name, _ in operands(text)] == ["36, 20)", "37, 20)"]


def test_a_store_shows_its_stencil_and_its_packet_in_the_recording():
    text = hlive("record", "-o", "x.hltrace", "--break", "store:blur_y:5,7", CASES, "blur_root", status=1).stderr
    assert [name for name, _ in operands(text)] == ["blur_x(5, 7)", "blur_x(5, 8)", "blur_x(5, 9)"]
    packet = reference.read("x.hltrace")[int(re.search(r"at packet (\d+)", text)[1])]
    assert (packet.func, list(packet.coords)) == ("blur_y", [5, 7])


@pytest.mark.parametrize(
    ("condition", "words"),
    [("range:ratio:0..", "-1 stored to ratio(0, 1), outside 0.."), ("produce:ro*", "production of root begins")],
)
def test_the_other_conditions(condition, words):
    assert words in report(condition, CASES, "nan_inf")


def test_a_condition_that_nothing_could_meet_is_pointed_out():
    assert "never tested" in hlive("record", "--break", "store:blur_x:0,0", CASES, "blur_inline").stderr
    assert "no floating-point store" in hlive("record", "--break", "nan", CASES, "blur_root").stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--break store:blur_x:0,0 --func blur_y", "'--func blur_y' kept no store to blur_x"),
        ("--break store:blur_x:0,0 --region 9000:9001", "'--region 9000:9001' kept no store to blur_x"),
        ("--break store:blur_x:0,0 --region 4:8", "no event met the condition, among those that '--region 4:8' kept"),
        ("--break store:blur_x:0,0 --trace realizations", "no store to blur_x is traced"),
        ("--break store:input:0,0", "input is only loaded"),
        ("--break store:blur_x:0,0,0", "no store with that many coordinates to blur_x"),
    ],
)
def test_a_func_that_is_in_the_trace_is_not_said_to_be_inlined(options, cause):
    errors = hlive("record", *options.split(), CASES, "blur_root").stderr
    assert cause in errors and "inlined" not in errors


def test_a_misspelt_func_is_shown_the_right_names():
    errors = hlive("record", "--break", "produce:blurx", CASES, "blur_root").stderr
    assert "no traced Func is called blurx: it is misspelt" in errors
    assert sorted(errors.strip().partition("The trace has ")[2].split(", ")) == ["blur_x", "blur_y", "input"]


def test_an_early_hit_does_not_make_a_later_func_misspelt():
    errors = hlive("record", "--break", "produce:source", "--func", "doubled", STEPPER, "run 500000", status=1).stderr
    assert "production of source begins" in errors and "matched no" not in errors
