"""The folders depend on each other one way, in the order of the table in docs/architecture.md."""

import posixpath
import re
from collections import Counter
from fnmatch import fnmatch

from harness import ROOT

TABLE = (ROOT / "docs" / "architecture.md").read_text().partition("## Folders")[2].partition("\n## ")[0]
LAYERS = [layer for cell in re.findall(r"^\| (`.*?) \|", TABLE, re.M) for layer in re.findall(r"`(.*?)`", cell)]
CONFINED = {
    "nng/": ("proto/wire/",),
    "SDL": ("monitor/window/widgets/", "monitor/window/shell/", "monitor/window/render/"),
}


def layer_of(path):
    return max((layer for layer in LAYERS if fnmatch(path, f"{layer}*")), key=len, default=None)


def fault(path, include):
    """What is wrong with that file's including "this" or <that>, if anything."""
    own, name = layer_of(path), include[1:-1]
    if not own:
        return "it is in no row of the table"
    if include.startswith("<") or "/" not in name:
        homes = [homes for start, homes in CONFINED.items() if name.startswith(start)]
        return f"that is for {' and '.join(homes[0])} alone" if homes and own not in homes[0] else None
    used = layer_of(posixpath.normpath(name))
    if not used or LAYERS.index(used) > LAYERS.index(own):
        return f"that does not come before {own} in the table"
    if own.startswith("monitor/") and used.startswith("shim/"):
        return "the monitor does not use the shim"
    return None


def test_each_folder_uses_only_those_before_it():
    sources = [path for top in ("proto", "shim", "monitor") for path in (ROOT / top).rglob("*.[ch]")]
    includes = [
        (path.relative_to(ROOT).as_posix(), include)
        for path in sources
        for include in re.findall(r'^#\s*include\s*(".*?"|<.*?>)', path.read_text(), re.M)
    ]
    assert len(includes) > len(sources) > 0
    assert [f"{path} includes {include}: {why}" for path, include in includes if (why := fault(path, include))] == []


def upward_calls(sources):
    """The uses of a function that is defined in a later folder, which a header in an earlier one can hide."""
    code = {path: re.sub(r"/\*.*?\*/", "", text, flags=re.S) for path, text in sources.items()}
    homes = {
        name: path
        for path, text in code.items()
        for name in re.findall(r"^(?!static)\w.*?\b(hl_\w+)\([^;{]*\) {$", text, re.M)
    }
    assert homes
    return sorted(
        f"{path} uses {name} of {homes[name]}"
        for path, text in code.items()
        for name in homes.keys() & set(re.findall(r"\bhl_\w+(?=\()", text))
        if LAYERS.index(layer_of(homes[name])) > LAYERS.index(layer_of(path))
    )


def test_no_folder_calls_a_later_one():
    paths = [path for top in ("proto", "monitor") for path in (ROOT / top).rglob("*.[ch]")]
    assert upward_calls({path.relative_to(ROOT).as_posix(): path.read_text() for path in paths}) == []
    caller, callee = "void hl_a(void) {\n    hl_b(1);\n}", "char *hl_b(int x,\n    int y) {\n}"
    assert upward_calls({"monitor/window/canvas/a.c": caller, "monitor/window/shell/b.c": callee})
    assert not upward_calls({"monitor/window/shell/a.c": caller, "monitor/window/canvas/b.c": callee})


def test_the_check_finds_each_kind_of_fault():
    assert not fault("monitor/window/canvas/x.c", '"monitor/analysis/model/model.h"')
    assert not fault("monitor/window/widgets/x.c", "<SDL.h>")
    assert fault("monitor/analysis/model/x.c", '"monitor/window/app/app.h"')
    assert fault("monitor/analysis/model/x.c", '"../../window/app/app.h"')
    assert fault("monitor/window/widgets/x.c", '"monitor/window/app/app.h"')
    assert fault("shim/x.c", '"shim/hook/jit.h"')
    assert fault("shim/x.c", '"monitor/text/text.h"') and fault("monitor/cli/x.c", '"shim/stack.h"')
    assert fault("monitor/new/x.c", "<stdio.h>")
    assert fault("monitor/cli/x.c", "<SDL.h>") and fault("monitor/relay/x.c", "<nng/nng.h>")


def test_no_two_types_have_one_name():
    sources = [path.read_text() for top in ("proto", "shim", "monitor") for path in (ROOT / top).rglob("*.[ch]")]
    names = Counter(name for text in sources for name in re.findall(r"^\} (hl_\w+);", text, re.M))
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []
