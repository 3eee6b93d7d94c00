"""The page to share: -o FILE.html, as a browser shows it."""

import base64
import html
import io
import json
import random
import re
from pathlib import Path

import pytest
import synthetic
from harness import FIXTURES, hlive, hlive_json, run
from live import STEPPER
from PIL import Image
from test_python import python

HOSTILE = "<img/src=x/onerror=alert`1`>\"'&lt;</title></style></pre></svg><script>1</script>%s%n"

PROGRAM = """
    def define(name):
        x, y = hl.Var("x"), hl.Var("y")
        first, row, second = hl.Func(HOSTILE), hl.Func("row"), hl.Func(name)
        first[x, y] = hl.sin(hl.f32(x + y))
        row[x] = hl.f32(x)
        second[x, y] = hl.print_when(x < 0, first[x, y] + first[x + 1, y] * row[x], "</pre><marquee>")
        first.compute_root()
        row.compute_root()
        return second.parallel(y, 16)

    with hlive.profile("sampled.hlive") as sampled:
        output = define("sampled")
        for _ in range(4):
            output.realize([2048, 2048])
    profile = sampled.profile()
    page = profile.page()
    page.save("profile.html")
    open("notebook.html", "w", encoding="utf-8").write('<meta charset="utf-8">' + page._repr_html_())
    assert "hlive profile" in profile._repr_html_()
    open("mine.html", "w").write("<!doctype html>")
    with pytest.raises(hlive.Error, match="not a page of hlive's"):
        page.save("mine.html")

    difference = hlive.Trace("a.hltrace").diff("b.hltrace")
    assert difference["outputs_agree"] is False and "Where they differ" in difference._repr_html_()
    with pytest.raises(hlive.Error, match="absent"):
        sampled.diff("absent.hlive")
"""

# Loads each page in a frame, and leaves what it sees in this one's text.
INSPECTOR = """<meta charset="utf-8"><body><script>
function inspect(page) {
  const all = query => [...page.querySelectorAll(query)];
  const texts = query => all(query).map(element => element.textContent);
  const shown = () => all("img").filter(image => image.checkVisibility()).map(image => image.src);
  const seen = {
    tags: [...new Set(all("*").map(element => element.localName))],
    attributes: [...new Set(all("*").flatMap(element => element.getAttributeNames()))],
    addresses: all("[src], [href]").map(it => (it.getAttribute("src") || it.getAttribute("href")).slice(0, 5)),
    lost_links: all("a").filter(link => !page.querySelector(link.hash)).length,
    broken_images: all("img").filter(image => !image.naturalWidth).length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    cards_end: Math.max(...all("article").map(card => card.getBoundingClientRect().bottom)),
    cards: texts("article h2"), bars: texts("article .bars code"),
    findings: texts(".findings .message"), threads: texts(".names div"),
    stints: all(".row i").map(stint => stint.title),
    loops: texts(".nest code"), assembly: texts(".assembly td:last-child"), edges: texts(".graph path title"),
    figures: texts("figure > code"), missing: texts(".missing code"), source: texts(".view > .more pre").join(""),
    values: shown(),
  };
  all("label").filter(label => label.textContent == "Stores").forEach(label => label.click());
  return {...seen, stores: shown()};
}
for (const name of NAMES)
  document.write(`<iframe name="${name}" src="${name}.html" width="1366" height="768"></iframe>`);
onload = () => {
  const pages = NAMES.filter(name => name != "notebook");
  const seen = Object.fromEntries(pages.map(name => [name, inspect(frames[name].document)]));
  const inner = frames["notebook"].document.querySelector("iframe");
  seen.notebook = {elements: frames["notebook"].document.body.childNodes.length, srcdoc: inner.srcdoc};
  document.body.textContent = JSON.stringify(seen);
};
</script>"""

TAGS = """html head meta title style body nav a b main section header h1 h2 h3 p code div article span i pre ol li
details summary input label u s em small table tbody tr td svg path circle figure figcaption img"""
ATTRIBUTES = """lang name content charset http-equiv href id class title style type checked for open width height d
stroke cx cy r fill alt src"""


def seen_in_browser(*names):
    Path("inspector.html").write_text(INSPECTOR.replace("NAMES", json.dumps(names)))
    offline = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
    offline += ["--host-resolver-rules=MAP * ~NOTFOUND"]
    # Its sandbox does not start as root, nor in most containers.
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--no-first-run",
        "--allow-file-access-from-files",
        *offline,
    ]
    private = {"HOME": Path.cwd(), "DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}
    address = Path("inspector.html").absolute().as_uri()
    dom = run("chromium", *options, "--user-data-dir=browser", "--dump-dom", address, env=private).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))


def picture(address):
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2], validate=True))).convert("RGB")


def two_funcs(path, wrong=None):
    """A 4x2 ramp, one element of which is stored twice, and its copy."""
    trace = synthetic.Trace()
    points = [(x, y) for y in range(2) for x in range(4)]
    with trace.run(HOSTILE):
        with trace.scope("produce", HOSTILE):
            for x, y in [(0, 0), *points]:
                trace.store(HOSTILE, (x, y), 10 * x + y, letter="B")
        with trace.scope("produce", "out\x1b\u202e"):
            for x, y in points:
                trace.load(HOSTILE, (x, y), 10 * x + y, letter="B")
                trace.store("out\x1b\u202e", (x, y), 10 * x + y + ((x, y) == wrong), letter="B")
    return trace.save(path)


@pytest.mark.plain_only
def test_pages_in_a_browser(tmp_path, with_code):
    hlive("report", two_funcs("a.hltrace"), "-o", "report.html")
    hlive("diff", "a.hltrace", two_funcs("b.hltrace", wrong=(2, 1)), "-o", "diff.html", status=1)
    python(f"\n    HOSTILE = {HOSTILE!r}" + PROGRAM, tmp_path)
    seen = seen_in_browser("profile", "report", "diff", "notebook")

    profile, report, diff = (seen[name] for name in ("profile", "report", "diff"))
    for page in (profile, report, diff):
        assert set(page["tags"]) <= set(TAGS.split()) and set(page["attributes"]) <= set(ATTRIBUTES.split())
        assert {address[0] if address[0] == "#" else address for address in page["addresses"]} <= {"#", "data:"}
        assert (page["lost_links"], page["broken_images"], page["overflow"]) == (0, 0, 0)
        assert len(page["cards"]) == 3 and page["cards_end"] < 768

    figures = hlive_json("profile", "sampled.hlive")
    assert profile["cards"] == ["Where the time goes", "Which threads idle", "What to try first"]
    assert any(HOSTILE in finding for finding in profile["findings"])
    assert "row → sampled" in profile["edges"]
    assert HOSTILE in profile["bars"] and any(stint.startswith(f"{HOSTILE}: ") for stint in profile["stints"])
    assert len(profile["threads"]) >= figures["pipelines"][0]["threads"]
    assert all(any(loop["name"] in row for row in profile["loops"]) for loop in figures["loops"]) and figures["loops"]
    assert any(re.match(r"[a-z]+ +\S", row) for row in profile["assembly"]) and "</pre><marquee>" in profile["source"]
    assert profile["values"] == [] and profile["missing"] == ["hlive report --measure -o page.html -- PROGRAM"]

    escaped = r"out\x1b\xe2\x80\xae"
    messages = [finding["message"] for finding in hlive_json("report", "a.hltrace")["findings"]]
    assert report["findings"] == [message.replace("out\x1b\u202e", escaped) for message in messages] != []
    assert report["figures"] == [HOSTILE, escaped] and report["edges"] == [f"{HOSTILE} → {escaped}"]
    assert [red for red, _, _ in picture(report["values"][0]).getdata()] == [0, 10, 20, 30, 1, 11, 21, 31]
    twice, *once = picture(report["stores"][0]).getdata()
    assert len(set(once)) == 1 and twice != once[0]
    assert "hlive profile --repeat -o page.html -- PROGRAM" in report["missing"]

    assert diff["figures"][:3] == [f"{escaped} in A", f"{escaped} in B", f"{escaped} compared"]
    marks = list(picture(diff["values"][2]).getdata())
    assert [index for index, mark in enumerate(marks) if mark != marks[0]] == [4 + 2]

    assert seen["notebook"]["elements"] == 1
    assert seen["notebook"]["srcdoc"].replace('<base href="about:srcdoc">', "") == Path("profile.html").read_text(
        "utf-8"
    )


def test_a_page_of_noise_is_bounded():
    trace, noise = synthetic.Trace(), random.Random(1)
    with trace.run():
        for func in range(6):
            for row in range(3 * 384):
                lanes = dict(code=1, bits=8, lanes=384, value=noise.randbytes(384))
                trace.add("store", f"f{func}", coords=(*range(384), *[row // 3] * 384, *[row % 3] * 384), **lanes)
    hlive("report", trace.save(), "-o", "noise.html")
    page = Path("noise.html").read_text()
    assert page.count("<img") == 3 * 6 and 500_000 < len(page) < 3_000_000


def test_a_page_comes_besides_the_text_and_replaces_only_a_page():
    path = two_funcs("a.hltrace")
    for command in (["report", path], ["report", path, "--json"], ["diff", path, path]):
        assert hlive(*command, "-o", "x.html").stdout == hlive(*command).stdout
    page = Path("x.html").read_text()
    hlive("report", "absent.hlive", "-o", "x.html", status=1)
    assert Path("x.html").read_text() == page
    Path("mine.html").write_text("<!doctype html>")
    for command in ("profile", "report", "tune"):
        assert "--force" in hlive(command, "-o", "mine.html", "--", "touch", "ran", status=1).stderr
        assert "cannot write no/x.html" in hlive(command, "-o", "no/x.html", "--", "touch", "ran", status=1).stderr
    assert "ends in .html" in hlive("report", path, "-o", "x.txt", status=2).stderr
    assert not Path("ran").exists() and Path("mine.html").read_text() == "<!doctype html>"
    hlive("report", path, "-o", "mine.html", "--force")
    Path("full.html").symlink_to("/dev/full")
    assert "cannot write full.html" in hlive("report", path, "-o", "full.html", status=1).stderr


def test_a_program_is_recorded_and_shown_at_once():
    hlive("profile", "-o", "x.html", "-o", "x.hlive", "--", STEPPER, "run 10")
    assert hlive_json("info", "x.hlive")["packets"] > 0 and "A traced run" in Path("x.html").read_text()


def test_elements_far_apart_in_many_dimensions_get_small_pictures():
    hlive("report", FIXTURES / "hlive1" / "random.hlive", "-o", "x.html")
    figures = re.findall(r'base64,([^"]*)".*over 1024 of dimension 2', Path("x.html").read_text())
    assert figures and all(max(picture("," + data).size) <= 64 for data in figures)
