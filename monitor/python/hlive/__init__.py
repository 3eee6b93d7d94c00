"""Traces or profiles just the Halide pipelines that are compiled and run inside a `with` block. It needs no preloading.

    with hlive.record("blur.hlive") as trace:
        blur.realize([512, 512])
    trace.report()["findings"]

    with hlive.profile("fast.hlive") as trace:
        sharpen.realize([4096, 4096])
    print(trace.profile_text())
"""

from ._command import Error
from ._session import NothingTraced, mark, paused, profile, record, watch
from ._trace import Picture, Trace

__all__ = ["Error", "NothingTraced", "Picture", "Trace", "mark", "paused", "profile", "record", "watch"]
