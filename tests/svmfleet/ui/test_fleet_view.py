"""The fleet view in a browser, on real masters and workers."""

import pytest
from lab import Lab, each_process
from playwright.sync_api import expect

LONG = "--target=yield_pct", "--search=ga", "--budget=100000", "--detach"


def job(page, number):
    return page.locator("#jobs tr").filter(has=page.locator(f"td:first-child :text-is('{number}')"))


def test_it_follows_and_manages_a_fleet_and_never_gets_the_token(page, served, reactor, tmp_path):
    responses = []
    page.on("requestfinished", lambda request: responses.append(request.response()))
    (data := tmp_path / "&lt;数据.csv").write_bytes(reactor.read_bytes())
    with Lab(tmp_path) as lab:
        lab.start_master()
        with served(lab=lab) as ui:
            page.goto(f"{ui.address}#fleet")
            expect(page.locator("#workers")).to_have_text("No worker has joined.")
            lab.command("submit", data, *LONG)
            expect(job(page, 1)).to_contain_text("&lt;数据.csvyield_pct20")
            expect(job(page, 1)).to_contain_text("waiting for a worker")
            job(page, 1).locator("td").nth(1).select_text()
            lab.start_worker("--name", "<b>pc</b>")
            expect(page.locator("#workers td").first).to_have_text("<b>pc</b>")
            expect(page.locator("#histories .point").nth(1)).to_be_attached()
            assert page.evaluate("String(getSelection())").strip() == "&lt;数据.csv"

            job(page, 1).get_by_role("button", name="Cancel").click()
            expect(job(page, 1)).to_contain_text("cancelled")
            expect(page.locator("#histories figure")).to_have_count(0)
            best = job(page, 1).locator("td").nth(-2).inner_text().removeprefix("nmse ")
            assert float(best) == pytest.approx(lab.client.status(1).best, rel=1e-3)
            job(page, 1).get_by_role("button", name="Resume").click()
            job(page, 1).get_by_role("button", name="Cancel").click()
            page.once("dialog", lambda dialog: dialog.accept())
            job(page, 1).get_by_role("button", name="Delete").click()
            expect(page.locator("#jobs")).to_have_text("The master has no jobs.")

            lab.command(
                "submit",
                data,
                "--target=yield_pct",
                "--search=random",
                "--budget=2",
                "--no-report",
                "--detach",
            )
            job(page, 2).get_by_role("button", name="Open").click()
            expect(page.frame_locator("#report").locator("h1")).to_have_text("A model of yield_pct")
            assert not any(lab.token in f"{r.text()}{r.headers}" for r in list(responses))


def test_a_failed_job_a_lost_worker_and_a_frozen_master_are_shown(page, served, tmp_path):
    with Lab(tmp_path, stubs=True) as lab, served(lab=lab.start_fleet(workers=1)) as ui:
        page.goto(f"{ui.address}#fleet")
        lab.submit_stub(plan_raises=1)
        expect(job(page, 1)).to_contain_text("failed: ZeroDivisionError: the strategy is broken")
        each_process(lab.workers[0], "kill")
        expect(page.locator("#workers tr", has_text="w0")).to_contain_text("lost")
        expect(page.locator("#fleet-state")).to_contain_text("0 workers, and 1 lost")
        each_process(lab.master, "suspend")
        expect(page.locator("#fleet-state.error")).to_contain_text("answering", timeout=20_000)
        each_process(lab.master, "resume")
        expect(page.locator("#fleet-state")).to_contain_text("0 jobs running")
        each_process(lab.master, "kill")
        expect(page.locator("#fleet-state.error")).to_contain_text("out of date")
        lab.start_master()
        expect(page.locator("#fleet-state")).to_contain_text("0 jobs running")


def test_a_search_that_fails_on_the_fleet_says_why_among_the_results(page, served, reactor, tmp_path):
    with Lab(tmp_path) as lab:
        lab.start_master()
        with served(lab=lab) as ui:
            each_process(lab.master, "kill")
            page.goto(f"{ui.address}#result/{ui.start(reactor, on_fleet=True, target='yield_pct')}")
            expect(page.locator("#result-state.error")).to_contain_text(lab.address)
            lab.start_master()
            page.get_by_role("button", name="Resume").click()
            expect(page.locator("#result-state")).to_contain_text("waiting for a worker")
            page.get_by_role("button", name="Cancel").click()
            expect(page.locator("#result-state")).to_contain_text("Cancelled")
            assert lab.client.status(1).state == "cancelled"


def test_only_running_jobs_have_charts_however_many_there_are(page, served, tmp_path):
    jobs = []
    page.route("**/fleet", lambda route: route.fulfill(json={"workers": [], "jobs": jobs}))
    usual = {
        "name": "t.csv",
        "targets": [],
        "stage": "search",
        "fraction": 0.5,
        "evaluations": 9,
        "metric": "mse",
    }
    with Lab(tmp_path, address="127.0.0.1:1") as lab, served(lab=lab) as ui:
        page.goto(f"{ui.address}#fleet")
        for running, charted in (range(1, 7), range(1, 7)), (range(1, 9), range(3, 9)), ((1, 8), (1, 8)):
            states = {n: "running" if n in running else "done" for n in range(1, 9)}
            jobs[:] = [usual | {"number": n, "state": state, "best": 1} for n, state in states.items()]
            expect(page.locator("#histories figcaption")).to_have_text([f"Job {n}: t.csv" for n in charted])
