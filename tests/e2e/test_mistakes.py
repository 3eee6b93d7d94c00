"""Findings on real programs: each mistake is named first, each cure draws nothing, and the fixes can be pasted."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import PYTHON, ROOT, hlive, statistical

SCRIPT = ROOT / "tests" / "e2e" / "programs" / "jit" / "mistakes.py"
# For each case: the kind and Func of its first finding, and a pattern for its fix.
CAUSES = {
    "all_inlined": ("inlining", "s(lope|mooth)", r"slope\.\S*(store|compute)_at\(all_inlined, "),
    "boundary_gather": ("gather", "boundary_gather|edge", ".*"),
    "box_sum": ("recompute", "window", None),
    "extern_stage": ("recompute", "toned", r"^toned\.compute_at\(extern_stage, yo\)$"),
    "inner_parallel": ("fine_tasks", "inner_parallel", r"serial\(xo\)\.parallel\(y, \d+\)"),
    "loop_order": ("storage_order", "loop_order", r"reorder\("),
    "sliding_lost": ("recompute", "tone", r"split\(y, yo, yi, \d+\)\.parallel\(yo\); tone\.\w+_at\(sliding_lost, yo\)"),
    "wrong_axis": ("storage_order", "down", r"vectorize\(x"),
    "through_memory": ("locality", "across", r"compute_at\(through_memory, y"),
    "branches_at_root": ("locality", ".*", r"base\.\S*compute_at\(branches_at_root, "),
    "pointwise_root": ("needless_buffer", "scaled", r"^scaled\.compute_inline\(\)"),
    "serial_histogram": ("serial", "bins", r"rfactor\(.*parallel\("),
    "one_large_task": ("few_tasks", "one_large_task", r"serial\(yo\).*parallel\("),
    "heap_in_loop": ("allocation", "tall", r"^tall\."),
}
# The fixes of the rules about one stage's loops have tests of their own.
LOOP_KINDS = {"gather", "storage_order"}
pytestmark = pytest.mark.usefixtures("with_code")
PROCESSORS = len(os.sched_getaffinity(0))
needs_threads = pytest.mark.skipif(PROCESSORS < 2, reason="with one processor, serial is no fault")


def ask(command, *arguments):
    return json.loads(hlive(command, "--json", *arguments).stdout)


def profile(mode, *cases):
    """The profile, each pipeline's findings, and the program's own results."""
    found = ask("profile", "-o", "cases.hlive", "--", PYTHON, SCRIPT, mode, *cases)
    findings = {case: [each for each in found["findings"] if each["pipeline"] == case] for case in cases}
    return found, findings, json.loads(Path("results.json").read_text())


# A list has at most eight findings, so the cases go in groups.
@needs_threads
@pytest.mark.parametrize("cases", [list(CAUSES)[:3], list(CAUSES)[3:8], list(CAUSES)[8:]], ids="+".join)
@statistical
def test_the_first_finding_names_the_cause_and_its_fix_removes_it(cases, monkeypatch):
    found, findings, before = profile("bad", *cases)
    for case in cases:
        assert findings[case], (case, found["findings"])
        (kind, func, fix), first = CAUSES[case], findings[case][0]
        assert first["kind"] == kind and re.fullmatch(func, first["func"]), first
        assert re.search(fix, first["fix"] or "") if fix else first["fix"] is None, first
        assert 0.05 <= first["time_share"] <= 1 and first["stmt_line"], first
        loops = [loop["name"] for loop in found["loops"] if loop["pipeline"] == case]
        # The pool has four threads, however many processors there are.
        assert set(re.findall(r"(\d+) processors", first["message"])) <= {str(PROCESSORS)}, first
        assert first["loop"] in ([None] if case == "extern_stage" else loops), first

    fixes = {
        case: findings[case][0]["fix_python"] for case in cases if CAUSES[case][2] and CAUSES[case][0] not in LOOP_KINDS
    }
    Path("fixes.json").write_text(json.dumps(fixes))
    monkeypatch.setenv("HLIVE_CODE", "0")  # These rules need no listing.
    _, remaining, after = profile("fixes.json", *cases)
    for case in fixes:
        assert after[case]["sum"] == pytest.approx(before[case]["sum"], rel=1e-5)
        fault = findings[case][0]["kind"], findings[case][0]["func"]
        assert fault not in [(finding["kind"], finding["func"]) for finding in remaining[case]], fixes[case]


@statistical
def test_the_cures_draw_no_findings():
    found, _, _ = profile("good", *CAUSES, "jit_in_loop")
    # On many processors, these small pipelines have too few tasks.
    assert [finding for finding in found["findings"] if finding["kind"] != "few_tasks" or PROCESSORS <= 4] == []


def test_compiling_for_each_frame_is_found_and_bounds_queries_are_no_runs():
    found, findings, results = profile("bad", "jit_in_loop", "bounds_query")
    pipelines = {pipeline["name"]: pipeline for pipeline in found["pipelines"]}
    assert pipelines["bounds_query"]["runs"] == results["bounds_query"]["runs"] and findings["bounds_query"] == []
    first = findings["jit_in_loop"][0]
    assert (first["kind"], first["fix"], first["loop"]) == ("compile_time", None, None) and first["time_share"] > 0.5
    assert f"compiled {results['jit_in_loop']['runs'] + 1} times" in first["message"]
    assert "  1. compile_time: jit_in_loop is compiled" in hlive("profile", "cases.hlive").stdout


@pytest.mark.parametrize("first", ["pass", "f.compile_jit()"])
def test_a_lone_call_that_compiles_is_found(first):
    program = f"import halide as hl; x = hl.Var('x'); f = hl.Func('f'); f[x] = x; {first}; f.realize([8])"
    kinds = [finding["kind"] for finding in ask("profile", "--", PYTHON, "-c", program)["findings"]]
    assert ("compile_time" in kinds) == (first == "pass")


def test_a_stage_on_the_host_between_two_kernels_is_found():
    (finding,) = [each for each in profile("bad", "bounce")[1]["bounce"] if each["kind"] == "transfer"]
    assert (finding["func"], finding["loop"].split(".")[0]) == ("on_host", "on_host")
    assert finding["fix"].startswith("on_host.gpu_tile(x, y, ")


@needs_threads
@pytest.mark.parametrize("measure", [[], ["--measure"]])
def test_a_report_joins_the_element_figures_to_the_same_findings(measure):
    program = [PYTHON, SCRIPT, "bad", "sliding_lost"]
    hlive("record", *measure, "-o", "traced.hlive", "--", *program, env={"SMALL": 1})
    first, *others = ask("report", "traced.hlive")["findings"]
    assert (first["kind"], first["func"]) == ("recompute", "tone") and re.search(
        r"tone\.(store|compute)_", first["fix"]
    )
    assert "no window slides" in first["message"] and "In the trace: tone computes each element 4.8" in first["message"]
    assert not {finding["kind"] for finding in others} & {"recompute", "locality"}
