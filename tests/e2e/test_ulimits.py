"""hlive starts with little stack and little room for data."""

import pytest
from harness import HLIVE, PROGRAMS, hlive_json, run

pytestmark = pytest.mark.plain_only


def limited(limit, *arguments):
    return run("sh", "-c", f'ulimit {limit}; exec "$@"', "sh", HLIVE, *arguments)


def test_it_starts_with_a_megabyte_of_data():
    assert limited("-d 1024", "--version").stdout.startswith("hlive ")


def test_it_records_with_a_small_stack():
    limited("-s 48", "record", "-o", "small.hlive", PROGRAMS / "guest", "run", 30)
    info = hlive_json("info", "-t", "small.hlive")
    assert info["complete"] and info["packets"] > 30
