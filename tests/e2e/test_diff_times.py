"""`diff` tells a change in time from noise, and leads with what changed."""

import json
from pathlib import Path

import pytest
from harness import hlive


@pytest.fixture
def diff(trace):
    """Compares a trace with itself, under two profiles. A profile is the Funcs' times and the runs' spread."""
    recording = trace("halide22/blur_root")

    def write(path, funcs, low, high, runs=50):
        def total(milliseconds):
            return milliseconds * 1e6 * runs

        spread = {"cold": 9, "min": 0.99 * low, "low": low, "high": high, "max": 2 * high}
        pipeline = {
            "name": "blur_y",
            "runs": runs,
            "samples": 500,
            "time_ns": total(sum(funcs.values())),
            "run_ns": {key: milliseconds * 1e6 for key, milliseconds in spread.items()},
            "funcs": [{"name": name, "time_ns": total(time)} for name, time in funcs.items()],
        }
        Path(path).write_text(json.dumps({"pipelines": [pipeline]}))

    def compare(a, b, *options, status=0):
        write("a", *a)
        write("b", *b)
        return hlive("diff", recording, recording, "--profile", "a", "--profile", "b", *options, status=status).stdout

    return compare


STEADY = ({"blur_x": 3, "blur_y": 1}, 3.98, 4.02)


def test_a_change_beyond_the_spread_is_named_with_its_funcs(diff):
    faster = ({"blur_x$1": 1, "blur_y": 0.99, "extra": 0.21}, 2.1, 2.3)
    lines = diff(STEADY, faster).splitlines()
    assert lines[:4] == [
        "Measured time: 4.00 ms in A, 2.20 ms in B. B is 1.82x as fast.",
        "What changed: blur_x from 3.00 ms to 1.00 ms; extra 210 µs, only in B",
        "Runs of A: the median of 50 warm runs, most from 3.98 ms to 4.02 ms; the cold first took 9.00 ms.",
        "Runs of B: the median of 50 warm runs, most from 2.10 ms to 2.30 ms; the cold first took 9.00 ms.",
    ]
    assert len(lines) <= 10 < len(diff(STEADY, faster, "--all").splitlines())
    time = json.loads(diff(STEADY, faster, "--json"))["time"]
    assert not time["within_noise"] and time["speedup"] == pytest.approx(4 / 2.2)
    assert time["funcs"][0] == {"name": "blur_x", "a": 3e6, "b": 1e6}


def test_funcs_that_only_a_suffix_tells_apart_keep_their_times_if_both_sides_number_them_alike(diff):
    before = ({"blur_x": 3, "blur_x$1": 1}, 3.98, 4.02)
    alike, renumbered = {"blur_x": 3, "blur_x$1": 2}, {"blur_x": 3, "blur_x$2": 2}
    assert "What changed: blur_x$1 from 1.00 ms to 2.00 ms\n" in diff(before, (alike, 4.98, 5.02))
    assert "What changed: blur_x from 4.00 ms to 5.00 ms\n" in diff(before, (renumbered, 4.98, 5.02))


@pytest.mark.parametrize(
    ("low", "high", "runs", "is_noise"),
    [(4.58, 4.62, 50, False), (3.9, 4.7, 50, True), (4.58, 5.2, 50, True), (4.58, 4.62, 2, True)],
)
def test_the_same_change_is_noise_if_the_runs_lie_far_apart_or_are_few(diff, low, high, runs, is_noise):
    slower = ({"blur_x": 3.6, "blur_y": 1}, low, high, runs)
    for a, b in (STEADY, slower), (slower, STEADY):
        text = diff(a, b)
        assert ("within the noise" in text) == is_noise != ("What changed" in text)


def test_noise_fails_no_gate_and_says_so(diff):
    funcs = {"blur_x": 3.6, "blur_y": 1}
    assert "Gate failed" in diff(STEADY, (funcs, 4.58, 4.62), "--max-regression", "time=5", status=1)
    assert "but within the noise" in " ".join(diff(STEADY, (funcs, 3.9, 4.7), "--max-regression", "time=5").split())
