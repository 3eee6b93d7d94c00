"""A libHalide that differs from those that pip and Debian offer gets hlive's best effort, and a plain message."""

import re
import struct
from pathlib import Path

import pytest
from deployments import assert_same_as_halide, by_halide, described, tasks
from harness import PROGRAMS, SHIM, hlive, hlive_json, run
from window_driver import open_window, x_server  # noqa: F401 (fixtures)

JIT, AOT = PROGRAMS / "deploy" / "jit", PROGRAMS / "deploy" / "aot"


@pytest.fixture
def jit_without():
    """Gives the command for a JIT program whose libHalide has other names for the functions that match a pattern."""
    name, path = re.search(r"(libHalide\S+) => (\S+)", run("ldd", JIT).stdout).groups()

    def make(pattern):
        sections = run("readelf", "-SW", path).stdout
        table, strings = (int(re.search(rf"\.{s} +\w+ +\w+ (\w+)", sections)[1], 16) for s in ("dynsym", "dynstr"))
        copy = bytearray(Path(path).read_bytes())
        found = re.findall(rf"(\d+): .* (_Z\w*(?:{pattern})\w*)", run("readelf", "--dyn-syms", "-W", path).stdout)
        assert found
        for index, symbol in found:
            entry = table + int(index) * 24
            copy[strings + struct.unpack_from("<I", copy, entry)[0] + len(symbol) - 1] = ord("x")
            copy[entry + 5] = 2  # st_other: hidden, so that the library's own calls need no name.
        Path(name).write_bytes(copy)
        return ["env", f"LD_PRELOAD=./{name}:{SHIM}", JIT]

    yield make
    Path(name).unlink()


def test_without_the_runtimes_symbols_it_is_hooked_by_its_default_handlers(jit_without):
    command = jit_without("JITModule19find_symbol_by_name")
    assert tasks(assert_same_as_halide(*command, "blur", like=[AOT, "blur"])) == 4
    assert "JIT default handlers" in described(*command)


def test_with_other_steps_of_compilation_only_own_targets_are_missed(jit_without):
    command = jit_without("Internal5lowerE|JITModuleC1ERKNS_6Module")
    assert tasks(assert_same_as_halide(*command, "blur", like=[AOT, "blur"])) == 4
    assert "given its own target is traced only if that has trace_all" in described(*command, "untraced")


def test_a_compiler_that_cannot_be_hooked_is_named_on_the_terminal_and_in_the_window(jit_without, open_window):
    command = [*jit_without("JITSharedRuntime"), "blur"]
    words = "JIT compiler is one that hlive does not know"
    result = hlive("record", "-o", "out.hlive", "--", *command, status=1)
    assert result.stdout == by_halide(AOT, "blur")[0] and words in result.stderr
    assert not hlive_json("info", "out.hlive")["complete"]
    window = open_window("run", "--", *command)
    window.wait_for("state Ended")
    window.wait(lambda: words in " ".join(window.texts()), "the cause on the canvas")
    assert window.close()[0] == 1


def test_the_old_strings_of_libstdcxx_lose_nothing():
    result = hlive("record", "-o", "out.hlive", "--", PROGRAMS / "old_strings")
    features = ["jit", "trace_loads", "trace_stores", "trace_realizations"]
    assert result.stdout.splitlines() == [*features, "trace handler set", "blur"]
    info = hlive("info", "-t", "out.hlive").stdout
    assert "JIT runtime" in info and "missing" not in info
