"""The findings about one stage's loops, on real runs; tests/unit/loop_rules_test.c has every rule."""

import json
import platform

import pytest
from harness import PYTHON, ROOT, hlive, run, statistical

LOOPS = ROOT / "tests" / "e2e" / "programs" / "loops" / "loops.py"
KINDS = {
    "transposed": "storage_order",
    "mirrored_by_hand": "gather",
    "totals_in_memory": "register_reuse",
    "select_on_channel": "unroll",
}
pytestmark = pytest.mark.usefixtures("with_code")


@statistical
def test_findings_name_their_loops_and_halide_takes_their_fixes(tmp_path):
    result = hlive("profile", "--json", "-o", "loops.hlive", "--", PYTHON, LOOPS, "--seconds", 0.3, *KINDS)
    profile, before = json.loads(result.stdout), json.loads(result.stderr.splitlines()[0])
    for name, kind in KINDS.items():
        (finding,) = (found for found in profile["findings"] if (found["pipeline"], found["kind"]) == (name, kind))
        stmt = hlive("dump", "loops.hlive", "--code", "stmt", "--func", name).stdout.splitlines()
        assert ("src[" if kind == "gather" else finding["loop"]) in stmt[finding["stmt_line"] - 1]
        (tmp_path / name).write_text(finding["fix_python"])
    after = json.loads(run(PYTHON, LOOPS, "--seconds", 0, "--paste", tmp_path, *KINDS).stdout)
    assert [after[name]["sum"] for name in KINDS] == pytest.approx([before[name]["sum"] for name in KINDS])

    # Whatever its speed, the transpose has one addition for each float that it loads and stores.
    (rates,) = (entry for entry in profile["rates"] if entry["pipeline"] == "transposed")
    assert rates["accessed_bytes"]["per_second"] == pytest.approx(8 * rates["operations"]["per_second"], rel=1e-3)
    nearest = rates[rates["nearest_limit"]]
    assert rates["utilization"] == pytest.approx(nearest["per_second"] / nearest["limit"], rel=1e-3)
    assert f"transposed: {rates['loop']} " in hlive("profile", "loops.hlive").stdout.partition("G operations/s")[2]


GROWING = """
import halide as hl
x, y, out, scale = hl.Var("x"), hl.Var("y"), hl.Func("out"), hl.Param(hl.Float(32), "scale", 1e-40)
out[x, y] = scale * x * y
out.reorder(y, x).parallel(x)
for side in 2, 1024, 2:
    out.realize([side, side])
"""


def test_the_largest_call_is_judged_and_calls_that_differ_have_no_rates():
    profile = json.loads(hlive("profile", "--json", "-o", "growing.hlive", "--", PYTHON, "-c", GROWING).stdout)
    (message,) = (found["message"] for found in profile["findings"] if found["kind"] == "storage_order")
    assert "jumps of 4.00 KiB" in message and profile["rates"] == []
    probes = hlive("dump", "growing.hlive", "-e", "probe").stdout
    assert "Argument out output float32 (0, 1024, 1) (0, 1024, 1024)" in probes
    assert "Argument scale scalar float32 value = 9.99" in probes
    assert ("Denormal operand caller" in probes) == (platform.machine() == "x86_64")
