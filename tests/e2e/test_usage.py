"""The command line, as a newcomer types it."""

import re

from harness import hlive


def commands():
    return re.findall(r"^  ([a-z]+)  +[A-Z]", hlive("--help").stdout, re.MULTILINE)


def test_help_fits_in_100_columns():
    assert len(commands()) >= 18
    for command in commands():
        assert [line for line in hlive(command, "--help").stdout.splitlines() if len(line) > 100] == []
