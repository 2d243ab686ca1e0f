"""Both views, used in a browser."""

import re

import numpy as np
import pytest
from lab import Lab, each_process
from playwright.sync_api import expect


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


def test_clicked_points_are_fitted_saved_removed_and_cleared(page, address):
    page.goto(address)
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
    assert all(url.startswith((address, "blob:", "data:")) for url in page.requested)


def test_the_controls_refit_and_tune(page, address):
    page.goto(address)
    page.evaluate(
        "() => { let state = 1; Math.random = () => (state = (state * 16807) % 2147483647) / 2147483647 }"
    )
    page.click("#example")
    narrow = readout(page)
    page.get_by_label("ε (epsilon) slider").fill("0.8")
    assert int(readout(page)["Support vectors"]) < int(narrow["Support vectors"])
    page.fill("#C", "-1")
    expect(page.locator("#message")).to_contain_text("at C")
    page.select_option("#model", "nu-svr")
    page.click("#tune")
    expect(page.locator("#tuned")).to_contain_text("The best of")
    assert float(readout(page)["Cross-validated R²"]) > 0.8
    page.select_option("#kernel", "poly")
    labels = page.locator(".parameter:visible label").all_inner_texts()
    assert labels == ["C", "γ (gamma)", "ν (nu)", "Degree", "coef0"]
    page.click("text=Help")
    expect(page.get_by_text("The cost of an error")).to_be_visible()


def test_a_file_of_classes_is_loaded_with_its_names_as_text(page, address, tmp_path):
    rows = [f"{n}.5;{n % 7}.25;{'<b>甲</b>' if n < 10 else '乙'}" for n in range(20)]
    (tmp_path / "t.csv").write_text("\n".join(["<i>温度</i>;p;kind", *rows, "3.5;1.25;"]), "utf-8")
    page.goto(address)
    page.set_input_files("#file", tmp_path / "t.csv")
    expect(page.locator("#columns")).to_be_visible()
    assert readout(page)["Points"] == "21"
    page.select_option("#model", "svc")
    facts = readout(page)
    assert (facts["Points"], facts["Accuracy"]) == ("20", "1")
    expect(page.locator("#file-notes")).to_contain_text("Left out 1 row")
    assert page.locator("#plot .xtitle").text_content() == "<i>温度</i>"
    assert page.locator("#plot .legendtext").all_text_contents() == ["<b>甲</b>", "乙", "Support vectors"]
    assert saved(page)[:2] == ["<i>温度</i>,p,kind", "0.5,0.25,<b>甲</b>"]
    page.set_input_files("#file", {"name": "t.csv", "mimeType": "text/csv", "buffer": b"a\nb\nc\n"})
    expect(page.locator("#file-notes")).to_contain_text("two columns of numbers")
    assert readout(page)["Points"] == "20"


def test_the_fleet_view_follows_a_real_fleet_and_never_gets_the_token(page, served, reactor, tmp_path):
    responses = []
    page.on("requestfinished", lambda request: responses.append(request.response()))
    (data := tmp_path / "&lt;数据.csv").write_bytes(reactor.read_bytes())
    with Lab(tmp_path) as lab:
        lab.start_master()
        with served("--master", lab.address, "--token-file", lab.token_file) as address:
            page.goto(address)
            expect(page.locator("#workers")).to_have_text("No worker has joined.")
            lab.command("submit", data, "--target=yield_pct", "--search=ga", "--budget=100000", "--detach")
            expect(page.locator("#jobs")).to_contain_text("&lt;数据.csvgawaiting for a worker")
            lab.start_worker("--name", "<b>pc</b>")
            expect(page.locator("#workers td").first).to_have_text("<b>pc</b>")
            expect(page.locator("#histories .point").nth(1)).to_be_attached()
            lab.client.cancel(1)
            expect(page.locator("#jobs")).to_contain_text("cancelled")
            best = page.locator("#jobs td").last.inner_text().removeprefix("nmse ")
            assert float(best) == pytest.approx(lab.client.status(1).best, rel=1e-3)
            assert not any(lab.token in f"{r.text()}{r.headers}" for r in list(responses))
            each_process(lab.master, "kill")
            expect(page.locator("#fleet-state.error")).to_contain_text(lab.address)
            lab.start_master()
            expect(page.locator("#fleet-state")).to_contain_text("0 jobs running")
