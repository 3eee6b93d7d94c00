"""Traces just the Halide pipelines that are compiled and run inside a `with` block. No preloading is needed.

    with hlive.record("blur.hlive") as trace:
        blur.realize([512, 512])
    trace.report()["findings"]
"""

from ._command import Error
from ._session import NothingTraced, mark, paused, record, watch
from ._trace import Picture, Trace

__all__ = ["Error", "NothingTraced", "Picture", "Trace", "mark", "paused", "record", "watch"]
