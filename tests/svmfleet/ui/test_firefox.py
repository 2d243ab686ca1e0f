"""Loading and downloading in Firefox, whose handling of files is its own. Skipped where there is none."""

import shutil
import socket

import pandas as pd
import pytest
from lab import until
from marionette_driver import By
from marionette_driver.marionette import Marionette

import svmfleet

_OFFLINE = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 1}
for _scheme in "http", "ssl":  # all but loopback goes to a port where nothing listens
    _OFFLINE |= {f"network.proxy.{_scheme}": "127.0.0.1", f"network.proxy.{_scheme}_port": 1}


@pytest.fixture
def firefox(tmp_path):
    """It downloads into `tmp_path`, and waits for an element that is asked for."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("no Firefox on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    prefs = _OFFLINE | {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    firefox = Marionette(
        bin=path, port=port, headless=True, prefs=prefs, gecko_log=str(tmp_path / "gecko.log")
    )
    try:
        firefox.start_session({"strictFileInteractability": False})
        firefox.timeout.implicit = 120
        yield firefox
    finally:
        firefox.cleanup()


def test_a_table_is_loaded_and_its_predictions_and_model_are_downloaded(firefox, ui, reactor, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def downloaded(selector, name):
        find(selector).click()
        until(lambda: (tmp_path / name).exists() and (tmp_path / name).stat().st_size)
        return tmp_path / name

    table = pd.read_csv(reactor).head(60)
    table.to_excel(book := tmp_path / "温度.xlsx", index=False)
    firefox.navigate(ui.address)
    find("#new-reader [type=file]").send_keys(str(book))
    find("#understood li")
    find("#new-effort option").click()
    find("#run-here").click()
    firefox.switch_to_frame(find("#report[src]"))
    find("body[data-drawn] .chart svg")
    firefox.switch_to_frame()
    find("[data-tab=predict]").click()
    find("#predict-tab:not([hidden]) [type=file]").send_keys(str(book))
    predictions = pd.read_csv(downloaded("#predicted:not([hidden]) [value$=csv]", "predictions.csv"))
    find("[data-tab=keep]").click()
    model = svmfleet.load(downloaded("#keep-tab:not([hidden]) #model-link", "model.svmf"))
    assert predictions.iloc[:, -1].to_numpy() == pytest.approx(model.predict(book))
