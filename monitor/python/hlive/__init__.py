"""Traces, profiles or tunes just the Halide pipelines that are compiled and run inside a `with` block. It needs no preloading.

    with hlive.record("blur.hlive") as trace:
        blur.realize([512, 512])
    trace.findings()

    with hlive.profile("fast.hlive") as trace:
        sharpen.realize([4096, 4096])
    print(trace.profile_text())

    with hlive.tune(budget=30) as tuning:
        define_and_run_a_pipeline()
    print(tuning)
"""

from ._command import Error
from ._page import Page, Result
from ._session import NothingTraced, mark, paused, profile, record, watch
from ._trace import Picture, Trace
from ._tune import Tuning, tune

__all__ = ["Error", "NothingTraced", "Page", "Picture", "Result", "Trace", "Tuning", "mark", "paused", "profile", "record", "tune", "watch"]
