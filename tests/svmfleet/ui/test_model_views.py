"""From a file to downloaded predictions in a browser, with the command line's answers."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lab import Lab
from playwright.sync_api import expect

import svmfleet

RNG = np.random.default_rng(0)
RUNS = pd.DataFrame({"heat": RNG.uniform(0, 4, 60).round(2), "<b>mix</b>": RNG.choice(["A", "B"], 60)})
RUNS["yield"] = (np.sin(RUNS.heat) + (RUNS["<b>mix</b>"] == "B") + RNG.normal(0, 0.05, 60)).round(3)
RUNS["cost"] = (10 + 2 * RUNS.heat + RNG.normal(0, 0.1, 60)).round(3)


def workbook(folder):
    with pd.ExcelWriter(path := folder / "runs.xlsx") as book:
        pd.DataFrame(RNG.normal(size=(40, 3)), columns=list("abc")).to_excel(
            book, sheet_name="old", index=False
        )
        RUNS.to_excel(book, sheet_name="new", index=False)
    return path


def classes(folder):
    """1.234 could be either of two numbers, and the codes could be amounts."""
    rows = [f"{1 + n % 3}.{100 + 13 * n};{n % 7 + 1}.{200 + n};{n % 3}" for n in range(45)]
    (path := folder / "kinds.csv").write_text("\n".join(["size;mass;kind", *rows]))
    return path


def series(folder):
    rows = [
        f"{2015 + n // 12}-{n % 12 + 1:02},{50 + n / 4 + 9 * np.sin(n * np.pi / 6):.2f}" for n in range(84)
    ]
    (path := folder / "sales.csv").write_text("\n".join(["month,sales", *rows]))
    return path


def answer_for_workbook(page):
    page.get_by_role("group", name="Sheet").get_by_role("button", name="new").click()
    page.get_by_label("Use of yield").select_option(label="Target")


def answer_for_classes(page):
    page.get_by_role("button", name="classes", exact=True).click()
    page.get_by_role("button", name="point", exact=True).click()


def answer_for_series(page):
    page.get_by_label("Steps to forecast").fill("3")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="month", exact=True).click()


CASES = {
    "workbook": (workbook, answer_for_workbook, "--sheet new", "--target yield,cost", "--keep 1-4"),
    "classes": (classes, answer_for_classes, "--decimal point", "--target kind --task classes", "--keep 1-3"),
    "series": (
        series,
        answer_for_series,
        "",
        "--target sales --time-column month --horizon 3",
        "",
    ),
}


@pytest.fixture(scope="module")
def ui(served, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as lab, served(lab=lab.start_fleet(workers=1)) as ui:
        yield ui


@pytest.fixture(scope="module")
def tuned(ui, tmp_path_factory):
    """The name of a result with two targets and intervals."""
    path = workbook(tmp_path_factory.mktemp("table"))
    return ui.ended(ui.start(path, sheet="new", target=["yield", "cost"], search="uniform"))["name"]


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).click()
    return download.value.path()


def shown_command(page):
    """Its words after `svmfleet`, as paths so that the `cli` fixture does not split them again."""
    return map(Path, shlex.split(page.locator("pre:visible").inner_text())[1:])


@pytest.mark.parametrize("where", ["Run on this PC", "Run on the fleet"])
@pytest.mark.parametrize("case", CASES)
def test_a_file_becomes_the_predictions_that_the_commands_give(page, ui, cli, tmp_path, case, where):
    make, answer, reading, roles, keep = CASES[case]
    page.goto(ui.address)
    page.set_input_files("#new-reader [type=file]", table := make(tmp_path))
    answer(page)
    page.get_by_label("Effort").select_option("quick")
    understood = cli("tune", table, reading, roles, "--effort quick --no-report --threads 1 --out own").err
    expect(page.locator("#understood li").first).to_have_text(understood.splitlines()[0])
    page.get_by_role("button", name=where).click()
    expect(page.frame_locator("#report").locator("body")).to_have_attribute("data-drawn", "yes")
    page.get_by_role("link", name="Predict").click()
    if case != "series":
        page.get_by_role("button", name="Use the table that it was tuned on").click()
    assert cli("predict own", table, reading, keep, "--out own.csv").status == 0
    assert downloaded(page, "Download as CSV").read_bytes() == Path("own.csv").read_bytes()
    assert all(url.startswith((ui.address, "blob:", "data:")) for url in page.requested)


def test_another_file_is_predicted_with_intervals_and_its_faults_are_shown(page, ui, tuned, cli, tmp_path):
    page.goto(f"{ui.address}#result/{tuned}/keep")
    Path("model.svmf").write_bytes(downloaded(page, "Download the model").read_bytes())
    page.get_by_role("link", name="Predict").click()
    page.get_by_text("matched by name").wait_for()
    (new := tmp_path / "new.csv").write_text("other,thing\n1,2\n3,4\n")
    page.set_input_files("#predict-reader [type=file]", new)
    expect(page.locator("#predict-problem")).to_contain_text("heat")
    new.write_text("note,<b>mix</b>,heat\n=1+1,A,1.5\nfar,B,90\n")
    page.set_input_files("#predict-reader [type=file]", new)
    page.get_by_label("Intervals").select_option(label="90%")
    expect(page.locator("#predictions")).to_contain_text("yield_low")
    expect(page.locator("#predict-notes")).to_contain_text("outside the training data")
    assert page.locator("#predictions th").nth(1).inner_text() == "<b>mix</b>"
    assert cli(*shown_command(page)).status == 0
    assert downloaded(page, "Download as CSV").read_bytes() == Path("predictions.csv").read_bytes()
    book = pd.read_excel(downloaded(page, "Download as a workbook"))
    assert book.note[0] == "=1+1" and book.cost_predicted[0] == pytest.approx(13, abs=0.3)


def test_the_answers_follow_the_features(page, ui, tuned):
    model = svmfleet.load(ui.folder / tuned)
    page.goto(f"{ui.address}#result/{tuned}/explore")
    page.get_by_label("<b>mix</b>").select_option(label="B")
    page.get_by_label("heat slider").press("End")
    row = {"heat": [RUNS.heat.max()], "<b>mix</b>": ["B"]}
    for t, values in enumerate(np.vstack([model.predict(row), *model.intervals(row)]).T):
        expect(page.locator("#answers dd").nth(t)).to_have_text(
            "{:.4g}90% interval: {:.4g} to {:.4g}".format(*values)
        )
    expect(page.locator("#outside")).to_be_hidden()
    page.get_by_label("heat", exact=True).fill("40")
    expect(page.locator("#outside")).to_be_visible()


def test_classes_come_with_probabilities_and_a_threshold(page, ui, tmp_path):
    table = RUNS[["heat"]].assign(state=np.where(RUNS.heat + np.cos(RUNS.index) > 3, "fault", "ok"))
    table.to_csv(path := tmp_path / "parts.csv", index=False)
    name = ui.ended(ui.start(path, target="state", effort="quick"))["name"]
    page.goto(f"{ui.address}#result/{name}/explore")
    page.get_by_label("heat", exact=True).fill("3")
    shares = svmfleet.load(ui.folder / name).predict_proba({"heat": [3]})[0]
    expect(page.locator("#answers dd").nth(1)).to_have_text(f"{shares[0]:.1%}")
    page.get_by_role("link", name="Predict").click()
    page.get_by_role("button", name="Use the table").click()
    page.get_by_label("Probabilities").check()
    page.get_by_label("from a probability of").fill("0.2")
    page.keyboard.press("Enter")
    expect(page.locator("#predict-command")).to_contain_text("--probabilities --threshold fault=0.2")
    got = pd.read_csv(downloaded(page, "Download as CSV"))
    assert ((got.state_predicted == "fault") == (got.state_probability_fault >= 0.2)).all()
    assert got.state_probability_fault.between(0.2, 0.5).any()


def test_settings_are_found_or_the_obstacle_is_named(page, ui, tuned, cli):
    page.goto(f"{ui.address}#result/{tuned}/optimise")
    page.get_by_label("cost aim").select_option("minimise")
    page.get_by_label("yield at least").fill("5")
    page.get_by_role("button", name="Find settings").click()
    expect(page.locator("#optimise-problem")).to_contain_text("yield >= 5 is in the way")
    page.get_by_label("yield at least").fill("1.5")
    page.get_by_label("<b>mix</b> fixed at").select_option("B")
    page.get_by_label("yield at least").press("Enter")
    text = downloaded(page, "Download as CSV").read_text()
    assert float(next(csv.DictReader(text.splitlines()))["heat"]) == pytest.approx(np.arcsin(0.6), abs=0.15)
    Path("model.svmf").write_bytes((ui.folder / tuned / "model.svmf").read_bytes())
    assert cli(*shown_command(page)).out == text


def test_a_search_outlives_its_tab_and_is_cancelled_and_deleted(page, ui, reactor):
    page.goto(ui.address)
    page.set_input_files("#new-reader [type=file]", reactor)
    page.get_by_text("More options").click()
    page.get_by_label("Search", exact=True).select_option(label="ga")
    page.get_by_label("Folds").fill("200")
    page.get_by_role("button", name="Run on this PC").click()
    expect(page.locator("#result-state")).to_contain_text("searching")
    page.goto("about:blank")
    page.goto(f"{ui.address}#results")
    row = page.locator("#results tr", has_text=reactor.name)
    expect(row).to_contain_text("searching")
    row.get_by_role("button", name="Cancel").click()
    expect(row.get_by_role("button", name="Resume")).to_be_focused()
    page.once("dialog", lambda dialog: dialog.accept())
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)


def test_the_header_and_the_encoding_are_set_with_controls(page, ui, tmp_path):
    rows = "".join(f"{n}.5,{n * n}.25\n" for n in range(12))
    (path := tmp_path / "t.csv").write_bytes(f"вес,цена\n{rows}".encode("cp1251"))
    page.goto(ui.address)
    page.set_input_files("#new-reader [type=file]", path)
    page.locator("#new-reader summary").click()
    page.locator("#new-encoding").fill("utf-8")
    page.keyboard.press("Enter")
    expect(page.locator("#new-form")).to_be_hidden()
    assert "--" not in page.inner_text("#table-problem")
    page.locator("#table-problem").get_by_role("button", name="Encoding").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("cp1251\n")
    expect(page.locator("#understood")).to_contain_text("12 rows, 1 feature, 1 target (цена)")
    page.locator("#new-header_row").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator("#understood")).to_contain_text("11 rows")


def test_a_class_that_looks_like_a_blank_is_asked_about_and_stays_for_predictions(page, ui, tmp_path):
    rows = "".join(f"{n}.5,{('EU', 'NA', 'AS')[n // 10]}\n" for n in range(30))
    (path := tmp_path / "t.csv").write_text(f"x,region\n{rows}")
    page.goto(ui.address)
    page.set_input_files("#new-reader [type=file]", path)
    page.get_by_role("button", name="''", exact=True).click()
    expect(page.locator("#understood")).to_contain_text("'AS', 'EU', 'NA'")
    page.get_by_label("Effort").select_option("quick")
    page.get_by_role("button", name="Run on this PC").click()
    page.get_by_role("link", name="Predict").click()
    page.get_by_role("button", name="Use the table").click()
    expect(page.locator("#predict-command")).to_contain_text("--blank ''")


def test_a_column_that_was_left_out_can_be_insisted_on(page, ui, tmp_path):
    rows = "".join(f"{n},name {n}x,{n % 4}.5,{n * n}.25\n" for n in range(1, 13))
    (path := tmp_path / "t.csv").write_text(f"run,who,a,y\n{rows}")
    page.goto(ui.address)
    page.set_input_files("#new-reader [type=file]", path)
    expect(page.get_by_label("Use of run").locator(":checked")).to_have_text("Not used")
    page.get_by_label("Use of run").select_option(label="Feature, always")
    expect(page.locator("#understood")).to_contain_text("Features: run, a.")


def test_the_columns_that_a_wide_table_does_not_list_stay_features(page, ui, tmp_path):
    pd.DataFrame(np.random.default_rng(0).normal(size=(12, 520))).add_prefix("c").to_csv(
        tmp_path / "t.csv", index=False
    )
    page.goto(ui.address)
    page.set_input_files("#new-reader [type=file]", tmp_path / "t.csv")
    expect(page.locator("#columns-cut")).to_contain_text("401-420")
    page.locator("[data-column=c0]").select_option(label="Feature, always")
    page.locator("[data-column=c1]").select_option(label="Leave out")
    expect(page.locator("#understood")).to_contain_text("518 features")


def tab_to(page, control):
    control.wait_for()
    for _ in range(60):
        if control.evaluate("(control) => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {control}")


def test_the_whole_path_works_by_keyboard(page, ui, tmp_path):
    RUNS.to_csv(path := tmp_path / "runs.csv", index=False)
    page.on("filechooser", lambda _: None)  # listening takes effect later than a key press would
    page.goto(ui.address)
    tab_to(page, page.get_by_role("button", name="Load a table"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files(path)
    for control, key in (
        (page.get_by_label("Use of yield"), "t"),
        (page.get_by_label("Effort"), "q"),
        (page.get_by_role("button", name="Run on this PC"), "Enter"),
        (page.get_by_role("link", name="Predict"), "Enter"),
        (page.get_by_role("button", name="Use the table"), "Enter"),
    ):
        tab_to(page, control)
        page.keyboard.press(key)
    tab_to(page, page.get_by_role("button", name="Download as CSV"))
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert pd.read_csv(download.value.path()).yield_predicted.corr(RUNS["yield"]) > 0.95


def test_each_view_fits_a_phone_and_each_control_has_a_name(page, ui, tuned, tmp_path):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(ui.address)
    page.set_input_files("#new-reader [type=file]", workbook(tmp_path))
    tabs = {
        "report": "#report",
        "predict": "#predict-own",
        "explore": "#answers dd",
        "optimise": "#wishes select",
    }
    views = {
        "new": "#understood li",
        "results": "#results a",
        "fleet": "#workers progress",
        "workbench": "#readout dd",
    }
    for view, sign in (views | {f"result/{tuned}/{tab}": sign for tab, sign in tabs.items()}).items():
        page.goto(f"{ui.address}#{view}")
        page.locator(sign).first.wait_for()
        controls = page.locator(":is(button, select, input, a):visible")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, view
        assert controls.evaluate_all("(all) => all.every((c) => c.getBoundingClientRect().right <= 390)"), (
            view
        )
        assert controls.evaluate_all(
            "(all) => all.every((c) => c.ariaLabel || c.labels?.length || c.matches('a, button'))"
        )
