"""The Python module in a real Jupyter kernel."""

import base64
import io
import json
from pathlib import Path

from harness import PIP_PYTHON, run
from PIL import Image
from test_python import module_in

EXECUTE = """
import json, sys
import nbclient, nbformat
from traitlets.config import Config
notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in json.load(sys.stdin)])
config = {"KernelManager": {"transport": "ipc", "ip": sys.argv[1]}}
nbclient.NotebookClient(notebook, kernel_name="python3", allow_errors=True, config=Config(config)).execute()
nbformat.write(notebook, "executed.ipynb")
"""

RECORD = """
with hlive.record("ramp.hlive") as trace:
    x, y = hl.Var("x"), hl.Var("y")
    ramp = hl.Func("ramp")
    ramp[x, y] = x + 10 * y
    ramp.parallel(y).realize([WIDTH, 2])
"""


def outputs_of(cells, tmp_path):
    private = {name: tmp_path / name for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR")}
    run(PIP_PYTHON, "-c", EXECUTE, "kernel", input=json.dumps(cells), env={**module_in(tmp_path), **private})
    return [cell["outputs"] for cell in json.loads(Path("executed.ipynb").read_text())["cells"]]


def test_a_notebook_records_shows_and_records_again(tmp_path):
    values = "trace.array(*trace.stats()).tolist()"
    cells = {
        "import": "import halide as hl, hlive",
        "record": RECORD.replace("WIDTH", "3"),
        "values": values,
        "picture": "trace.picture('store-frequency', size=(640, 360))",
        "page": "trace",
        "report": "trace.report()",
        "failure": "with hlive.record('failed.hlive'):\n    1 / 0",
        "record again": RECORD.replace("WIDTH", "2"),
        "new values": values,
        "tasks": "trace.report()['funcs'][0]['tasks']",
    }
    outputs = dict(zip(cells, outputs_of(list(cells.values()), tmp_path)))

    def shown(cell, kind="text/plain"):
        (output,) = outputs[cell]
        return "".join(output["data"][kind])

    assert outputs["import"] == outputs["record"] == outputs["record again"] == []
    assert shown("values") == "[[0, 1, 2], [10, 11, 12]]"
    assert Image.open(io.BytesIO(base64.b64decode(shown("picture", "image/png")))).size == (640, 360)
    assert shown("page", "text/html") == shown("report", "text/html") and "Which threads idle" in shown(
        "page", "text/html"
    )
    assert [output.get("ename") for output in outputs["failure"]] == ["ZeroDivisionError"]
    assert shown("new values") == "[[0, 1], [10, 11]]" and shown("tasks") == "2"
