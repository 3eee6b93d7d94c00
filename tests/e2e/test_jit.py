"""Each way in which Python runs a JIT pipeline gives the events of that Halide's own handler, whatever its target."""

import re

import pytest
import reference
from deployments import assert_same_as_halide, by_hlive, described, tasks
from harness import HALIDE_VERSION, PIP_PYTHON, PYTHON, ROOT, hlive, run
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

FORMS = ROOT / "tests" / "e2e" / "programs" / "jit" / "forms.py"


def command(form, *target):
    """Halide 14's Python has no Callables, generators or autoschedulers, so those run on a release from pip."""
    return [
        PYTHON if form in ("realize", "compile_jit", "async", "gpu", "gpu-root") else PIP_PYTHON,
        FORMS,
        form,
        *target,
    ]


@pytest.mark.parametrize("target", [(), ("host",)], ids=["default", "own-target"])
@pytest.mark.parametrize("form", ["realize", "compile_jit", "callable", "generator"])
def test_a_form_is_recorded_with_its_tasks(form, target):
    assert tasks(assert_same_as_halide(*command(form, *target), like=command(form))) == 4


@pytest.mark.parametrize("target", [(), ("host",)], ids=["default", "own-target"])
def test_async_stages_are_recorded_with_their_tasks(target):
    assert tasks(assert_same_as_halide(*command("async", *target), like=command("async"))) >= 2


@pytest.mark.parametrize("name", ["Adams2019", "Li2018", "Mullapudi2016"])
def test_an_autoscheduled_pipeline_is_recorded_and_the_autoscheduler_is_not(name):
    packets = assert_same_as_halide(*command(f"auto:{name}"))
    assert [p.func for p in packets if p.kind == "begin_pipeline"] == ["sums"]
    assert sum(len(list(p.by_lane())) for p in packets if (p.kind, p.func) == ("store", "sums")) >= 32 * 32


@pytest.mark.parametrize(
    ("level", "target", "kinds"),
    [
        ("stores", "host", {"store", "produce"}),
        ("realizations", "host", {"produce"}),
        ("none", "host", set()),
        ("realizations", "host-trace_loads", {"load", "produce"}),
    ],
)
def test_the_level_is_added_to_an_own_target(level, target, kinds):
    packets = by_hlive(*command("realize", target), options=["--trace", level])[1]
    assert {p.kind for p in packets} & {"load", "store", "produce"} == kinds and tasks(packets) == 4


def test_code_that_is_compiled_ahead_of_time_stays_untraced(tmp_path):
    script = (
        "import halide as hl; f = hl.Func('f'); f[hl.Var()] = 1; f.compile_to_c('f.cpp', [], 'f', hl.Target('host'))"
    )
    run(PYTHON, "-c", script)
    plain = (tmp_path / "f.cpp").read_text()
    hlive("record", "-o", "out.hlive", "--", PYTHON, "-c", script)
    assert (tmp_path / "f.cpp").read_text() == plain


@pytest.mark.parametrize("target", ["host-opencl", "env-opencl"])
def test_a_gpu_schedule_is_not_given_the_tracing_that_would_crash_the_compiler(target):
    output, packets = by_hlive(*command("gpu", target))
    assert output == run(*command("realize")).stdout
    assert reference.counts(packets) == {"begin_pipeline": 1, "end_pipeline": 1}


def test_a_gpu_schedule_at_root_shows_its_funcs_at_the_level_that_hlive_advises():
    gpu = command("gpu-root", "host-opencl")
    assert "'--trace realizations' shows them too" in described(*gpu)
    packets = by_hlive(*gpu, options=["--trace", "realizations"])[1]
    assert [p.func for p in packets if p.kind == "produce"] == ["sums"]


def test_a_cpu_schedule_is_traced_whole_though_its_target_names_a_gpu():
    assert_same_as_halide(*command("realize", "host-opencl"), like=command("realize"))


def test_halides_errors_reach_the_program_through_the_shim():
    script = """
import halide as hl
x, f, g = hl.Var("x"), hl.Func("f"), hl.Func("g")
f[x] = x
g[x] = x
try:
    f.unroll(x).realize([4], hl.get_host_target())
except Exception as error:
    print("caught", "unroll" in str(error))
g.realize([4])
"""
    output, packets = by_hlive(PYTHON, "-c", script)
    assert output == "caught True\n" and reference.counts(packets)["store"] == 4


@pytest.mark.parametrize("form", ["lowered"] + ["conceptual"] * (HALIDE_VERSION > 14))
def test_the_window_outlines_this_halides_stmt(open_window, form):
    hlive("record", "-o", "sums.hlive", "--", PYTHON, FORMS, f"stmt:{form}")
    window = open_window("replay", "sums.hlive", "--stmt", "sums.stmt", "--speed", "max", "--break", "store:ramp:0,0")
    window.wait_for("panel Breaks")
    window.click("Loop nest")
    panel = window.wait_for("panel Loop nest")
    window.wait_for(re.compile(r"thread \d+ at line \d+"))
    wanted = [r"produce sums", r"parallel \(?sums\.s0\.y\.yo", r"allocate ramp", r"produce ramp", r"consume ramp"]
    rows = [window.wait_for(re.compile(pattern + ".*"), panel) for pattern in wanted]
    lefts, tops = [row.box[0] for row in rows], [row.box[1] for row in rows]
    assert tops == sorted(tops) and lefts[0] < lefts[1] < lefts[2] == lefts[3] == lefts[4]
    assert window.items(re.compile(r"thread \d+ at line \d+"))[0].box[1] in range(int(tops[3]) - 8, int(tops[3]) + 8)
