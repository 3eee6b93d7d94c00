"""Pipelines that were compiled with Halide's own asan and tsan features, whose runtime is instrumented too."""

from pathlib import Path

import pytest
import reference
from deployments import by_hlive, tasks
from harness import PROGRAMS, PYTHON, hlive, run

pytestmark = pytest.mark.plain_only
GENERATE = """
import sys
import halide as hl

x, y, ramp, out = hl.Var("x"), hl.Var("y"), hl.Func("ramp"), hl.Func("out")
ramp[x, y] = x + y
out[x, y] = 2 * ramp[x, y]
ramp.compute_root()
out.parallel(y).compile_to_object("out.o", [], "out", hl.Target(f"host-trace_all-{sys.argv[1]}"))
"""
HOST = r"""
#include <HalideRuntime.h>
#include <stdio.h>

/* Newer versions of LLVM call this, and GCC 12's runtime lacks it. */
__attribute__((weak)) void *__tsan_memcpy(void *to, const void *from, size_t size) { return memcpy(to, from, size); }
__attribute__((weak)) void *__tsan_memset(void *to, int byte, size_t size) { return memset(to, byte, size); }

int out(halide_buffer_t *);
int main(void) {
    int values[16];
    halide_dimension_t shape[] = {{0, 4, 1}, {0, 4, 4}};
    halide_buffer_t buffer = {.host = (uint8_t *)values, .type = {0, 32, 1}, .dimensions = 2, .dim = shape};
    return out(&buffer) || printf("%d\n", values[15]) < 0;
}
"""


@pytest.mark.parametrize(("feature", "sanitizer"), [("asan", "address"), ("tsan", "thread")])
def test_events_and_tasks_are_recorded_and_nothing_is_printed(feature, sanitizer):
    run(PYTHON, "-c", GENERATE, feature)
    Path("host.c").write_text(HOST)
    include = (PROGRAMS / "deploy" / "halide_include.txt").read_text()
    build = ["gcc", f"-fsanitize={sanitizer}", f"-I{include}", "host.c", "out.o", "-lm", "-o", "host"]
    for flag in ("-pie", "-no-pie"):
        run(*build, flag)
        output, packets = by_hlive("./host")
        counts = reference.counts(packets)
        assert (output, counts["load"], counts["store"], tasks(packets)) == ("12\n", 16, 32, 4)
    run(*build, "-s")
    assert "only if it is not stripped" in hlive("record", "-o", "out.hlive", "--", "./host", status=1).stderr
