"""The workbench, used in a browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

FILE = "#bench-reader [type=file]"


def readout(page):
    page.wait_for_selector("#board[aria-busy=false]")
    names, values = (page.locator(f"#readout {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return download.value.path().read_text("utf-8-sig").splitlines()


def click_at(page, x, y):
    """Found from the grid lines as drawn, on the empty workbench's axes from 0 to 10."""
    boxes = (
        "['.ygrid', '.xgrid'].map((line) => document.querySelector(line).getBoundingClientRect().toJSON())"
    )
    across, up = page.evaluate(boxes)
    page.mouse.click(across["x"] + across["width"] * x / 10, up["y"] + up["height"] * (1 - y / 10))


def test_clicked_points_are_fitted_saved_removed_and_cleared(page, ui):
    page.goto(f"{ui.address}#workbench")
    assert readout(page) == {"Points": "0"}
    page.click("nav >> text=Fleet")  # the plot must follow a change of size that it did not see
    expect(page.get_by_text("No master")).to_be_visible()
    page.set_viewport_size({"width": 1000, "height": 700})
    page.wait_for_timeout(300)
    page.click("nav >> text=Workbench")
    readout(page)
    points = [(1, 2), (3, 7), (5, 4), (7, 8), (9, 1)]
    for point in points:
        click_at(page, *point)
    facts = readout(page)
    assert facts["Points"] == "5" and re.fullmatch(r"[\d.]+ ms", facts["Fit time"])
    rings = page.locator("#plot .scatterlayer .trace").last.locator(".point")
    assert rings.count() == int(facts["Support vectors"]) > 0
    assert page.locator("#plot .scatterlayer .js-fill").count() == 1
    assert np.loadtxt(saved(page), delimiter=",", skiprows=1) == pytest.approx(np.array(points), abs=0.06)
    click_at(page, 5, 4)
    assert readout(page)["Points"] == "4"
    page.click("#clear")
    assert readout(page) == {"Points": "0"}
    page.click("#undo")
    assert readout(page)["Points"] == "4"
    assert all(url.startswith((ui.address, "blob:", "data:")) for url in page.requested)


def test_the_controls_refit_and_tune(page, ui):
    page.goto(f"{ui.address}#workbench")
    page.evaluate(
        "() => { let state = 1; Math.random = () => (state = (state * 16807) % 2147483647) / 2147483647 }"
    )
    page.click("#example")
    narrow = readout(page)
    page.get_by_label("ε (epsilon) slider").fill("0.8")
    assert int(readout(page)["Support vectors"]) < int(narrow["Support vectors"])
    page.fill("#C", "")
    expect(page.locator("#message")).to_contain_text("C needs a number")
    page.fill("#C", "0.01")
    page.select_option("#model", "nu-svr")
    page.click("#tune")
    expect(page.locator("#tuned")).to_contain_text("The best of")
    assert float(readout(page)["Cross-validated R²"]) > 0.8
    page.select_option("#kernel", "poly")
    labels = page.locator(".parameter:visible label").all_inner_texts()
    assert labels == ["C", "γ (gamma)", "ν (nu)", "Degree", "coef0"]
    page.click("text=Help")
    expect(page.get_by_text("The cost of an error")).to_be_visible()


def test_a_file_of_classes_is_loaded_with_its_names_as_text(page, ui, tmp_path):
    rows = [f"{n}.5;{n % 7}.25;{'<b>甲</b>' if n < 10 else '乙'}" for n in range(20)]
    (tmp_path / "t.csv").write_text("\n".join(["<i>温度</i>;p;kind", *rows, "3.5;1.25;"]), "utf-8")
    page.goto(f"{ui.address}#workbench")
    page.set_input_files(FILE, tmp_path / "t.csv")
    expect(page.locator("#axes")).to_be_visible()
    assert readout(page)["Points"] == "21"
    page.select_option("#model", "svc")
    facts = readout(page)
    assert (facts["Points"], facts["Accuracy"]) == ("20", "1")
    expect(page.locator("#file-notes")).to_contain_text("1 point with no class")
    assert page.locator("#plot .xtitle").text_content() == "<i>温度</i>"
    assert page.locator("#legend bdi").all_text_contents() == [
        "No class",
        "<b>甲</b>",
        "乙",
        "Support vectors",
    ]
    assert saved(page)[:2] == ["<i>温度</i>,p,kind", "0.5,0.25,<b>甲</b>"]
    page.set_input_files(FILE, {"name": "t.csv", "mimeType": "text/csv", "buffer": b"a\nb\nc\n"})
    expect(page.locator("#bench-problem")).to_contain_text("two columns of numbers")
    assert readout(page)["Points"] == "20"


def load(page, header, rows):
    content = "\n".join([header, *rows]).encode()
    page.set_input_files(FILE, {"name": "t.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.locator("#plot .xtitle")).to_have_text(re.split("[,;]", header)[0])


def test_undo_takes_back_a_tuning_and_a_reload_loses_nothing(page, ui):
    page.goto(f"{ui.address}#workbench")
    load(page, "t,v", [f"{n / 60},{np.sin(n / 60):.3f}" for n in range(600)])
    page.select_option("#model", "nu-svr")
    page.fill("#gamma", "0.001")
    before = readout(page) | {"Fit time": ""}
    page.click("#tune")
    expect(page.locator("#tuned")).to_contain_text("The best of")
    assert before["Cross-validated R²"] == "-" and float(readout(page)["Cross-validated R²"]) > 0.99
    page.click("#undo")
    for _ in "before", "after a reload":
        assert readout(page) | {"Fit time": ""} == before
        assert [page.input_value(own) for own in ("#model", "#gamma")] == ["nu-svr", "0.001"]
        page.reload()


def test_classes_survive_a_regression_and_no_row_is_given_one(page, ui):
    page.goto(f"{ui.address}#workbench")
    rows = [f"{n}.5,{n % 7}.25,{n // 8}" for n in range(16)]
    load(page, "a,b,kind", [*rows, "3.5,1.75,"])
    page.focus("#plane")
    page.keyboard.press("Shift+ArrowUp")
    page.keyboard.press("Enter")
    assert readout(page)["Points"] == "18"
    lines = saved(page)
    assert lines[:18] == ["a,b,kind", *rows, "3.5,1.75,"] and lines[18].endswith(",")
    page.select_option("#model", "svc")
    assert readout(page)["Points"] == "16"
    assert page.locator("#plot .ytitle").text_content() == "b"


def test_questions_dates_and_too_many_classes(page, ui):
    page.goto(f"{ui.address}#workbench")
    page.set_input_files(
        FILE, {"name": "t.csv", "mimeType": "text/csv", "buffer": b"t;p\n1.000;2.000\n1.137;2.211\n"}
    )
    page.get_by_role("button", name="point", exact=True).click()
    expect(page.locator("#readout dd").first).to_have_text("2")
    load(page, "day,v,site", [f"2024-03-{n + 10},{n}.5,s{n % 9}" for n in range(18)])
    assert float(readout(page)["R²"]) > 0.9
    expect(page.locator("#plot .xtick").first).to_contain_text("Mar")
    assert saved(page)[:2] == ["day,v", "2024-03-10,0.5"]
    page.select_option("#model", "svc")
    expect(page.locator("#message")).to_contain_text("site has 9 classes")
