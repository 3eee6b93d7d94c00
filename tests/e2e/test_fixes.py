"""Random fixes that the schedule model allows must compile, run and give the same output under Halide itself.

HLIVE_TEST_FIXES sets how many are tried on each pipeline, and HLIVE_TEST_SEED which.
"""

import json
import os
from pathlib import Path

from harness import PROGRAMS, PYTHON, hlive, run

PIPELINES = Path(__file__).parent / "programs" / "fixes" / "pipelines.py"
COUNT = int(os.environ.get("HLIVE_TEST_FIXES", "2"))
SEED = os.environ.get("HLIVE_TEST_SEED", "1")


def test_halide_accepts_what_the_model_allows():
    printed = hlive("profile", "-o", "all.hlive", "--", PYTHON, PIPELINES, "run").stdout
    program = json.loads(next(line for line in printed.splitlines() if line.startswith('{"pipelines"')))
    shapes = [f"{name}={','.join(map(str, shape))}" for name, shape in program["shapes"].items()]
    requests = []
    for name in program["pipelines"]:
        Path("funcs").write_text(hlive("dump", "all.hlive", "--code", "funcs", "--func", name).stdout)
        fixes = run(PROGRAMS / "random-fixes", "funcs", SEED, COUNT, *shapes).stdout.splitlines()
        requests += [{"pipeline": name, "python": json.loads(fix)["python"]} for fix in fixes]
    assert len(requests) == 8 * COUNT
    # The last shows that a failure would be seen.
    requests.append({"pipeline": "blur", "python": "blur.vectorize(x, 64)"})
    lines = "\n".join(map(json.dumps, requests))
    answers = run(PYTHON, PIPELINES, "try", input=lines, timeout=180 + 20 * COUNT).stdout.splitlines()
    *verdicts, control = (json.loads(line) for line in answers if line.startswith('"'))
    assert "accessed at -27" in control
    failures = [(verdict, request["python"]) for verdict, request in zip(verdicts, requests[:-1], strict=True)]
    assert [failure for failure in failures if failure[0] != "same"] == []

    extern = hlive("dump", "all.hlive", "--code", "funcs", "--func", "last").stdout
    assert "takes_func 'fed\ntakes_image 'taken 2 i32\ntakes_image 'table 3 u8\ntakes_expr number i32 0 7\n" in extern


def test_a_traced_run_has_its_funcs_too(with_code):
    program = "import halide as hl; x = hl.Var('x'); f = hl.Func('f'); f[x] = x * 2; f.realize([4])"
    hlive("record", "-o", "traced.hlive", "--", PYTHON, "-c", program)
    assert "loop 'x 0 0" in hlive("dump", "traced.hlive", "--code", "funcs").stdout
