"""report.html in a result folder, and in a browser."""

from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pdfplumber
import pytest

import svmfleet

NAMES = ["温度 (°C)", "درجة الحرارة", "</script><script>alert(1)", "<b>a</b> &amp; {{7*7}}", "$x_1$ %{y}"]
QUICK = "--target yield_pct --effort quick --out result"


def test_every_folder_has_one_unless_it_is_declined(cli, reactor):
    assert cli("tune", reactor, QUICK).status == 0
    text = Path("result/report.html").read_text("utf-8")
    assert "<bdi>simulated_reactor.csv</bdi>" in text and str(reactor.parent) not in text
    assert cli("tune", reactor, QUICK, "--no-report --overwrite").status == 0
    assert not Path("result/report.html").exists()


def test_a_failure_to_draw_costs_nothing_else(cli, reactor, monkeypatch, caplog):
    def fail(result, path):
        path.write_text("half a page")
        raise ZeroDivisionError("no luck")

    monkeypatch.setattr("svmfleet.report.page.write_report", fail)
    assert cli("tune", reactor, QUICK).status == 0
    assert {path.name for path in Path("result").iterdir()} == {
        "model.svmf",
        "result.json",
        "trials.csv",
        "job.toml",
    }
    assert "no luck" in caplog.text


@pytest.fixture
def show(page, tmp_path):
    """Opens a result's report, and checks that it drew every chart without asking for anything."""

    def opened(result):
        result.save(tmp_path)
        page.goto(address := (tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert page.requested == [address]
        marks = ".point, .js-line, .hm image"
        assert page.locator(".chart", has=page.locator(marks)).count() == page.locator(".chart").count() > 1
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return opened


def test_names_in_any_script_stay_text(show, small):
    x = np.random.default_rng(0).normal(size=(50, 5))
    table = pd.DataFrame(x, columns=NAMES).assign(**{"<i>收率</i>": x.sum(axis=1)})
    page = show(svmfleet.tune(table, target="<i>收率</i>", **small))
    assert page.inner_text("h1") == "A model of <i>收率</i>"
    names = page.locator("section", has_text="Feature relevance").locator(".bars bdi")
    assert sorted(names.all_text_contents()) == sorted(NAMES)
    assert page.locator("section", has_text="Predicted against actual").locator(".point").count() == 50
    buttons = page.locator(".chart").first.locator(".modebar-btn").all()
    assert [button.get_attribute("data-title").split()[0] for button in buttons] == ["Download", "Reset"]


def test_classes_in_any_script_stay_text(show):
    codes = np.arange(50) % 5
    x = codes[:, None] + np.linspace(0, 0.1, 50)[:, None]
    page = show(svmfleet.tune(x, np.array(NAMES)[codes], search="grid", params={"C": [10, 100], "gamma": 1}))
    matrix = page.locator("section", has_text="Confusion matrix")
    assert matrix.locator(".matrix .name bdi").all_text_contents() == [
        f"{number}. {name}" for number, name in enumerate(sorted(NAMES), 1)
    ]
    assert sorted(matrix.locator(".matrix td").all_text_contents()) == ["0"] * 20 + ["10"] * 5


def test_sixteen_targets_each_have_their_charts(show, small):
    x = np.random.default_rng(0).normal(size=(40, 3))
    page = show(result := svmfleet.tune(x, np.sin(x[:, :1] + np.arange(16)), **small))
    for title in "Predicted against actual", "Residuals:":
        captions = page.locator("section", has_text=title).locator("figcaption")
        assert captions.all_inner_texts() == list(result.model.targets)


def long_names(word):
    return [f"{word * 5} {number} {word * 5}" for number in range(6)]


@pytest.fixture(scope="module")
def islands():
    """Three targets, long names that differ in the middle, and a convergence chart with a long legend."""
    x = np.random.default_rng(0).normal(size=(60, 6))
    y = pd.DataFrame({f"Compressive_strength_{n}_days": np.sin(x[:, n]) + x.sum(axis=1) for n in range(3)})
    X = pd.DataFrame(x, columns=long_names("thermocouple_"))
    return svmfleet.tune(X, y, search="ga", settings={"islands": 8}, budget=80, folds=2, threads=1)


@pytest.fixture(scope="module")
def grades(small):
    codes = np.arange(60) % 6
    x = codes[:, None] + np.random.default_rng(0).normal(0, 0.4, (60, 2))
    return svmfleet.tune(x, np.array(long_names("表面缺陷"))[codes], **small | {"params": {"C": [1, 9]}})


# The visible things that reach past their section, or past a box that would scroll or cut them.
SPILLING = """() => [...document.querySelectorAll("td, th, section bdi, svg.main-svg, .bars *, .chart text")]
  .filter((element) => {
    const own = element.getBoundingClientRect();
    const room = element.parentElement.closest(".chart, .scroll, section").getBoundingClientRect();
    return own.width && (own.left < room.left - 2 || own.right > room.right + 2);
  }).map((element) => element.textContent)"""


@pytest.mark.parametrize("name", ["islands", "grades"])
def test_on_a_phone_nothing_is_cut_or_off_the_screen(show, page, request, name):
    result = request.getfixturevalue(name)
    page.set_viewport_size({"width": 390, "height": 800})
    show(result)
    assert page.evaluate(SPILLING) == []
    text = page.inner_text("main")
    assert [name for name in (*result.model.features, *result.model.schema.classes) if name not in text] == []
    assert all(cell.bounding_box()["width"] > 18 for cell in page.locator(".matrix td").all())


def test_a_finger_on_a_chart_scrolls_the_page(browser, islands, tmp_path):
    islands.save(tmp_path)
    with browser.new_context(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True) as phone:
        page = phone.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=60_000)
        page.locator(".chart").first.evaluate("chart => chart.scrollIntoView({block: 'center'})")
        before, touches = page.evaluate("scrollY"), phone.new_cdp_session(page)
        for kind, y in [("touchStart", 400), *(("touchMove", y) for y in range(380, 180, -20))]:
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": y}]})
        page.wait_for_function(f"scrollY > {before + 100}", timeout=10_000)


@pytest.mark.parametrize("name", ["islands", "grades"])
def test_on_paper_the_text_is_legible_and_headings_stay_with_their_charts(show, request, tmp_path, name):
    page = show(request.getfixturevalue(name))
    drawn = [bool(section.locator("figure").count()) for section in page.locator("section").all()]
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    followed = []  # for each heading, whether something is drawn below it on its sheet
    with pdfplumber.open(tmp_path / "report.pdf") as printed:
        for sheet in printed.pages:
            # The size of a slanted letter, as on a contour, is that of its box.
            letters = [letter for letter in sheet.chars if not letter["matrix"][1] and letter["text"].strip()]
            assert min(letter["size"] for letter in letters) > 8
            assert max(letter["x1"] for letter in letters) < sheet.width - 30
            lines = sorted({letter["top"] for letter in letters if 13 < letter["size"] < 14})
            headings = [top for above, top in pairwise([-99, *lines]) if top - above > 25]  # some wrap
            shapes = [
                shape["top"] for shape in sheet.lines + sheet.curves + sheet.rects if shape["width"] > 5
            ]
            followed += [max(shapes) > top for top in headings]
    assert all(has for has, needs in zip(followed, drawn, strict=True) if needs)

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(SPILLING) == []
    boxes = [figure.bounding_box() for figure in page.locator(".chart .main-svg:first-child").all()]
    assert not any(overlap(a, b) for a, b in combinations(boxes, 2))


def overlap(a, b):
    return all(
        a[start] + 1 < b[start] + b[size] and b[start] + 1 < a[start] + a[size]
        for start, size in (("x", "width"), ("y", "height"))
    )
