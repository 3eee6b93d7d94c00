"""The runs, compilations, allocations and code of JIT pipelines that have no tracing compiled in."""

import os
import platform
import re
from pathlib import Path

import hlive_format
import pytest
from harness import HLIVE, PIP_PYTHON, PROGRAMS, PYTHON, ROOT, SHIM, hlive, run
from test_inject import allow_this_test, yama

CALLS = ROOT / "tests" / "e2e" / "programs" / "jit" / "calls.py"
STORE, BEGIN_RUN, END_RUN, BEGIN_TASK = 1, 8, 9, 11
ALLOCATE, FREE, COMPILE, HLIVE_WORK = 16, 17, 32, 33
NAME, BYTES, SYMBOLS, STMT, LISTING, MISSING = 1, 3, 4, 6, 7, 8

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="JIT calls are seen on x86-64")


def read(path="out.hlive"):
    return hlive_format.read(Path(path).read_bytes())


def story(events):
    """Such as "code:f compile:f +f -f". A traced run begins as "+f*", and an unfinished one ends as "-f!"."""
    told = []
    for event in events:
        kind, name = event["kind"], event["func"]
        if kind == hlive_format.CODE and event["index"] == NAME:
            told.append(f"code:{event['text']}")
        elif kind == hlive_format.PROBE and event["index"] == COMPILE:
            told.append(f"compile:{name}")
        elif kind == BEGIN_RUN:
            told.append(f"+{name}{'' if event['count'] else '*'}")
        elif kind == END_RUN:
            told.append(f"-{name}{'!' if event['flags'] & hlive_format.IMPLIED else ''}")
    return " ".join(told)


def probes(events, kind):
    return [probe for probe in hlive_format.probes(events) if probe["probe"] == kind]


def code_of(events, name):
    return next(code for code in hlive_format.codes(events).values() if code[NAME] == name)


def holds(code, address):
    lines = (line.split() for line in code[BYTES].splitlines())
    return any(0 <= address - int(start, 16) < len(digits) // 2 for start, digits in lines)


def assert_whole(code):
    """Of the pipeline `out`. Only the large code model, which the JIT uses, loads addresses with movabs."""
    assert "produce root" in code[STMT] and "trace" not in code[STMT] and MISSING not in code
    assert re.search(r"for.root\.s0\.x", code[LISTING]) and "movabs" in code[LISTING]
    (address,) = (int(line.split()[0], 16) for line in code[SYMBOLS].splitlines() if line.endswith(" out"))
    assert holds(code, address)


def test_an_untraced_program_is_seen_whole_and_is_unchanged(with_code):
    program = [PYTHON, CALLS, "run", "query", "fail", "run", "serial", "fork", "forget", "names"]
    output = hlive("record", "--trace", "none", "-o", "out.hlive", "--", *program, env={"HLIVE_RING_KB": 16}).stdout
    assert output == run(*program).stdout and "forget True" in output
    events = read()
    assert story(events) == (
        "code:out compile:out +out -out +out -out! +out -out code:ramp compile:ramp +ramp -ramp code:ramp +ramp -ramp "
        "code:first compile:first +first -first"
    )
    code = code_of(events, "out")
    assert_whole(code)
    runs = [event["id"] for event in events if event["kind"] == BEGIN_RUN]
    assert [event["scope"] for event in events if event["kind"] == BEGIN_TASK] == [runs[0]] * 4 + [runs[2]] * 4

    allocations = probes(events, ALLOCATE)
    assert [probe["scope"] for probe in allocations] == [runs[0], runs[2]]
    assert all(0 <= probe["bytes"] - 257 * 256 * 4 < 256 and holds(code, probe["caller"]) for probe in allocations)
    assert [probe["address"] for probe in probes(events, FREE)] == [probe["address"] for probe in allocations]
    assert all(0 < probe["bytes"] < probe["duration"] for probe in probes(events, COMPILE))
    assert {probe["scope"] for probe in probes(events, HLIVE_WORK)} == {None}
    assert not list(Path(os.environ["XDG_RUNTIME_DIR"]).glob("hlive/*.code"))


def test_a_pipeline_with_one_traced_func_has_one_run():
    hlive("record", "--trace", "none", "-o", "out.hlive", "--", PYTHON, CALLS, "traced")
    events = read()
    assert story(events) == "code:outer compile:outer +outer* -outer"
    assert [event["func"] for event in events if event["kind"] == STORE] == ["inner"] * 2
    code = code_of(events, "outer")
    assert "produce inner" in code[STMT] and LISTING not in code and "HLIVE_CODE" in code[MISSING]


def test_a_traced_run_has_its_code_and_no_probes_but_its_arguments(with_code):
    hlive("record", "-o", "out.hlive", "--", PYTHON, CALLS, "serial")
    events = read()
    assert sorted(story(events).split()) == ["+ramp*", "-ramp", "code:ramp"]
    assert {probe["probe"] for probe in hlive_format.probes(events)} == {18}
    assert "halide_trace_helper" in code_of(events, "ramp")[LISTING]


def test_an_extern_stage_nests_and_the_programs_allocator_is_used():
    output = hlive("record", "--trace", "none", "-o", "out.hlive", PROGRAMS / "deploy" / "jit", "nested").stdout
    assert output == run(PROGRAMS / "deploy" / "jit", "nested").stdout
    events = read()
    assert story(events) == "code:inner compile:inner code:outer compile:outer +outer +inner -inner -outer"
    outer, inner = (event for event in events if event["kind"] == BEGIN_RUN)
    assert inner["scope"] == outer["id"]
    assert [str(probe["bytes"]) for probe in probes(events, ALLOCATE)] == re.findall(r"allocating (\d+)", output) != []


def watch_between_waits(spawn, command, env, times):
    """Records from each "wait" step to the next, and returns the program's output and the recordings."""
    program = spawn(*command, env=env, preexec_fn=allow_this_test)
    lines = []

    def go_to_wait():
        while (line := program.stdout.readline()) != "waiting\n":
            assert line, program.stderr.read()
            lines.append(line)

    go_to_wait()
    for number in range(times):
        recorder = spawn(HLIVE, "record", "-o", f"{number}.hlive", "-p", program.pid)
        assert "recording" in recorder.stderr.readline()
        print(file=program.stdin, flush=True)
        go_to_wait()
        recorder.terminate()
        assert recorder.wait(60) == 0, recorder.stderr.read()
    output, errors = program.communicate("\n", 60)
    assert (program.returncode, errors) == (0, "")
    return "".join(lines) + output, [read(f"{number}.hlive") for number in range(times)]


def test_each_later_viewer_gets_the_code_and_no_name_is_used_up(with_code, spawn):
    command = [PYTHON, CALLS, "run", "wait", "run", "run", "wait", "run", "wait", "names"]
    output, (first, second) = watch_between_waits(spawn, command, {"LD_PRELOAD": SHIM}, 2)
    assert output == run(*command).stdout.replace("waiting\n", "")
    assert (story(first), story(second)) == ("code:out +out -out +out -out", "code:out +out -out")
    assert_whole(code_of(first, "out"))
    assert code_of(first, "out") == code_of(second, "out")
    work = [
        [(probe["func"], probe["duration"] > 0) for probe in probes(events, HLIVE_WORK)] for events in (first, second)
    ]
    assert work == [[("generating code again", False), ("generating code again", True)], [("sending code", True)]]


@pytest.mark.skipif(yama.exists() and int(yama.read_text()) > 1, reason="this system forbids ptrace")
@pytest.mark.parametrize(
    "python", sorted({PYTHON, PIP_PYTHON}), ids=lambda path: "pip" if path == PIP_PYTHON else "debian"
)
def test_pipelines_that_were_compiled_before_the_shim_came_are_found(with_code, spawn, python):
    callable_step = ["call"] * (python == PIP_PYTHON)
    command = [python, CALLS, "run", *callable_step, "wait", "run", "query", *callable_step, "wait"]
    (events,) = watch_between_waits(spawn, command, {}, 1)[1]
    assert story(events) == "code:out +out -out" + " code:twice +twice -twice" * len(callable_step)
    assert_whole(code_of(events, "out"))
    if callable_step:
        code = code_of(events, "twice")
        assert code[BYTES] and STMT not in code and "before hlive was loaded" in code[MISSING]
