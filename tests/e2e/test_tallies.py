"""Tasks and allocations that come too fast to follow."""

import json

from harness import PYTHON, hlive, hlive_json

RUNS, ROWS, COLUMNS = 40, 64, 512  # So many runs, since a slow machine has time to follow the first few.
PROGRAM = f"""
import sys, halide as hl, numpy as np
x, y, part, out = hl.Var("x"), hl.Var("y"), hl.Func("part"), hl.Func("out")
part[x, y] = x + y
out[x, y] = part[x, y] + part[x + 1, y]
out.parallel(x)
part.compute_at(out, x).store_in(hl.MemoryType.Heap)
for _ in range(int(sys.argv[1])):
    result = out.realize([{COLUMNS}, {ROWS}])
print(np.asarray(result).sum())
"""
TASKS = ROWS * COLUMNS


def test_a_profile_counts_them_exactly_and_says_so(with_code):
    done = hlive("profile", "--json", "-o", "x.hlive", "--", PYTHON, "-c", PROGRAM, RUNS)
    assert str(TASKS * (ROWS + COLUMNS - 1)) in done.stderr.split()
    found = json.loads(done.stdout)
    (pipeline,) = found["pipelines"]
    assert (pipeline["tasks"], pipeline["allocations"]) == ((RUNS - 1) * TASKS, RUNS * TASKS)
    assert {func["name"]: func["allocations"] for func in found["funcs"]} == {"part": RUNS * TASKS, "out": 0}
    # Each thread holds one block at a time, so no free has gone astray.
    assert 0 < pipeline["peak_bytes"] <= 4 * pipeline["allocated_bytes"] / pipeline["allocations"]
    assert hlive_json("info", "x.hlive")["packets"] < 2 * RUNS * TASKS
    assert any("tasks came too fast" in note for note in found["notes"])


def test_a_recording_follows_them_all():
    hlive("record", "--trace", "none", "-o", "x.hlive", "--", PYTHON, "-c", PROGRAM, 3)
    assert hlive_json("info", "x.hlive")["packets"] > 2 * 3 * TASKS
    assert not any("too fast" in note for note in hlive_json("profile", "x.hlive")["notes"])
