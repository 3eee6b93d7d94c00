"""Compares what hlive records of a program with what Halide's own handler writes for it."""

from pathlib import Path

import reference
from harness import hlive, run


def summary(packets):
    """What two runs of a program have in common. Halide's releases write no tasks."""
    counts = {kind: n for kind, n in reference.counts(packets).items() if not kind.endswith("_task")}
    return counts, reference.digest(packets)


def tasks(packets):
    return reference.counts(packets).get("begin_parallel_task", 0)


def by_halide(*command):
    """The program's output and Halide's own trace of it."""
    Path("stock.hltrace").unlink(missing_ok=True)
    output = run(*command, env={"HL_TRACE_FILE": "stock.hltrace", "HL_JIT_TARGET": "host-trace_all"}).stdout
    return output, reference.read("stock.hltrace")


def by_hlive(*command, env=None, options=()):
    result = hlive("record", "-o", "out.hltrace", "--layout", "24", *options, "--", *command, env=env)
    assert result.stderr == ""
    return result.stdout, reference.read("out.hltrace", 24)


def assert_same_as_halide(*command, like=None, env=None):
    """`like` is a command that does the same, where Halide cannot trace this one."""
    output, packets = by_hlive(*command, env=env)
    stock_output, stock_packets = by_halide(*(like or command))
    assert output == stock_output
    assert summary(packets) == summary(stock_packets)
    assert reference.faults(packets) == []
    return packets


def described(*command, env=None):
    """What `hlive info` says of a recording of the command, which includes the mechanism and what it lacks."""
    hlive("record", "-o", "out.hlive", "--", *command, env=env)
    return hlive("info", "-t", "out.hlive").stdout
