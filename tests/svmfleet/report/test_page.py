"""report.html in a result folder, and in a browser."""

from pathlib import Path

import numpy as np
import pandas as pd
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
        marks = ".point, .hm image"
        assert page.locator(".chart", has=page.locator(marks)).count() == page.locator(".chart").count() > 3
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return opened


def test_names_in_any_script_stay_text(show, small):
    x = np.random.default_rng(0).normal(size=(50, 5))
    table = pd.DataFrame(x, columns=NAMES).assign(**{"<i>收率</i>": x.sum(axis=1)})
    page = show(svmfleet.tune(table, target="<i>收率</i>", **small))
    assert page.inner_text("h1") == "A model of <i>收率</i>"
    ticks = page.locator("section", has_text="Feature relevance").locator(".ytick text")
    assert sorted(ticks.all_text_contents()) == sorted(NAMES)
    assert page.locator("section", has_text="Predicted against actual").locator(".point").count() == 50
    buttons = page.locator(".chart").first.locator(".modebar-btn").all()
    assert [button.get_attribute("data-title").split()[0] for button in buttons] == ["Download", "Reset"]


def test_classes_in_any_script_stay_text(show):
    codes = np.arange(50) % 5
    x = codes[:, None] + np.linspace(0, 0.1, 50)[:, None]
    page = show(svmfleet.tune(x, np.array(NAMES)[codes], search="grid", params={"C": [10, 100], "gamma": 1}))
    matrix = page.locator("section", has_text="Confusion matrix")
    assert matrix.locator(".ytick text").all_text_contents() == sorted(NAMES)
    assert sorted(matrix.locator(".heatmap-label").all_text_contents()) == ["0"] * 20 + ["10"] * 5


def test_sixteen_targets_each_have_their_charts(show, small):
    x = np.random.default_rng(0).normal(size=(40, 3))
    page = show(result := svmfleet.tune(x, np.sin(x[:, :1] + np.arange(16)), **small))
    for title in "Predicted against actual", "Residuals:":
        captions = page.locator("section", has_text=title).locator("figcaption")
        assert captions.all_inner_texts() == list(result.model.targets)
