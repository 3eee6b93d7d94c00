"""The calls that only Linux has stay in proto/os/, where a port would begin."""

import re

from harness import ROOT

# The shim is bound to Linux's loader throughout, and injection to its ptrace and the numbers of its system calls.
EXEMPT = ("proto/os/", "monitor/capture/inject/")
LINUX_ONLY = re.compile(
    r"""
      "[^"\n]*(?<!\w)/(proc|sys)\b
    | <(linux/\w+|sys/(prctl|syscall|ptrace|sysinfo|random|inotify|epoll|eventfd|signalfd|timerfd|sendfile))\.h>
    | \b(syscall|prctl|ptrace|memfd_create|getrandom|get_nprocs|sched_[gs]etaffinity|madvise|mremap|fallocate
         |sync_file_range|splice|gettid|(pidfd|inotify|epoll)_\w+)\(
    | \b(O_TMPFILE|O_PATH|SO_PEERCRED|F_SETPIPE_SZ|MAP_POPULATE)\b
    """,
    re.VERBOSE,
)


def linux_calls(source):
    return [found[0] for found in LINUX_ONLY.finditer(re.sub(r"/\*.*?\*/", "", source, flags=re.DOTALL))]


def sources():
    paths = [path for top in ("proto", "monitor") for path in (ROOT / top).rglob("*.[ch]")]
    return {path.relative_to(ROOT).as_posix(): path.read_text() for path in paths}


def test_only_the_os_folder_makes_calls_that_only_linux_has():
    calls = {path: linux_calls(text) for path, text in sources().items()}
    assert calls["proto/os/pid.c"] and calls["proto/os/linux.h"]
    assert {path: found for path, found in calls.items() if found and not path.startswith(EXEMPT)} == {}


def test_injection_reads_proc_through_the_os_folder():
    texts = [text for path, text in sources().items() if path.startswith("monitor/capture/inject/")]
    assert texts and [call for text in texts for call in linux_calls(text) if call.startswith('"')] == []


def test_io_uring_is_in_one_file():
    assert len([path for path, text in sources().items() if "<liburing.h>" in text]) == 1


def test_the_check_tells_calls_from_words():
    for call in ('open("/proc/self/exe")', '"ipc:///proc/self"', "#include <sys/prctl.h>", "syscall(1)", "O_TMPFILE"):
        assert linux_calls(call), call
    assert not linux_calls('/* "/proc" */ #include "monitor/capture/process/x.h"\nposix_fallocate(); hl_futex_wake();')
