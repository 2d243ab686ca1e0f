"""What the page's scripts may ask for."""

from pathlib import Path
from typing import Any

from flask import Blueprint, Response, current_app, request, send_file
from msgspec import Struct

from svmfleet.master.client import Client
from svmfleet.ui import deciding, tables, using, workbench, workbench_files
from svmfleet.ui.controls import page_options
from svmfleet.ui.folder import inside
from svmfleet.ui.records import FleetJob
from svmfleet.ui.runs import Runs
from svmfleet.ui.web import body, reply

api = Blueprint("api", __name__)

# The report's own scripts run, in an origin of their own and with no network.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads allow-modals; default-src 'none'; script-src 'unsafe-inline';"
    " style-src 'unsafe-inline'; img-src data: blob:; frame-ancestors 'self'"
)


class _Table(Struct, frozen=True):
    upload: str
    options: dict[str, Any] = {}
    on_fleet: bool = False


def _runs() -> Runs:
    runs: Runs = current_app.extensions["runs"]
    return runs


def _client() -> Client:
    """It holds the token. Only what the master says of its jobs and workers reaches the page."""
    fleet = _runs().the_fleet()
    return Client(fleet.address, fleet.token)


def _upload(key: str | None) -> Path | None:
    return None if key is None else _runs().folder.upload(key)


@api.post("/uploads")
def upload() -> Response:
    return reply(_runs().folder.keep_upload(request.args.get("name", ""), request.stream))


@api.post("/outline")
def outline() -> Response:
    asked = body(_Table)
    return reply(
        tables.outline(tables.read(_runs().folder.upload(asked.upload), page_options(asked.options)))
    )


@api.post("/understand")
def understand() -> Response:
    asked = body(_Table)
    options = page_options(asked.options)
    return reply(tables.understand(tables.read(_runs().folder.upload(asked.upload), options), options))


@api.post("/results")
def start() -> Response:
    asked = body(_Table)
    return reply(_runs().start(_runs().folder.upload(asked.upload), asked.options, asked.on_fleet))


@api.get("/results")
def results() -> Response:
    return reply(_runs().entries())


@api.get("/results/<name>")
def result(name: str) -> Response:
    return reply(_runs().entry(name))


@api.post("/results/<name>/<any(cancel, resume, delete):action>")
def change_result(name: str, action: str) -> Response:
    return reply(getattr(_runs(), action)(name))


@api.get("/results/<name>/about")
def about(name: str) -> Response:
    return reply(using.about(_runs().folder.result(name)))


@api.get("/results/<name>/report")
def report(name: str) -> Response:
    response = send_file(inside(_runs().folder.result(name), "report.html"))
    response.headers["Content-Security-Policy"] = _REPORT_POLICY
    return response


@api.get("/results/<name>/files/<file>")
def result_file(name: str, file: str) -> Response:
    _runs().entry(name)  # other folders are not the page's to show
    return send_file(
        inside(_runs().folder.result(name), file), "application/octet-stream", as_attachment=True
    )


@api.post("/results/<name>/predict")
def predict(name: str) -> Response:
    asked = body(using.Asked)
    return reply(using.preview(_runs().folder.result(name), _upload(asked.upload), asked))


@api.post("/results/<name>/predictions.<any(csv, xlsx):suffix>")
def predictions(name: str, suffix: str) -> Response:
    asked = body(using.Asked)
    content = using.predictions_file(_runs().folder.result(name), _upload(asked.upload), asked, suffix)
    return Response(content, mimetype="application/octet-stream")


@api.get("/results/<name>/knobs")
def knobs(name: str) -> Response:
    return reply(deciding.knobs(using.model_of(_runs().folder.result(name))))


@api.post("/results/<name>/respond")
def respond(name: str) -> Response:
    return reply(deciding.respond(using.model_of(_runs().folder.result(name)), body(list[float])))


@api.post("/results/<name>/optimise")
def optimise(name: str) -> Response:
    return reply(deciding.settings(_runs().folder.result(name), body(deciding.Wanted)))


@api.post("/results/<name>/settings.<any(csv, xlsx):suffix>")
def settings(name: str, suffix: str) -> Response:
    found = deciding.find_settings(using.model_of(_runs().folder.result(name)), body(deciding.Wanted))
    return Response(tables.table_file(found.columns, suffix), mimetype="application/octet-stream")


@api.get("/fleet")
def fleet() -> Response:
    with _client() as client:
        return reply({"workers": client.workers(absent=True), "jobs": client.jobs()})


@api.post("/fleet/<any(cancel, resume, delete):action>")
def change_job(action: str) -> Response:
    with _client() as client:
        return reply(getattr(client, action)(body(FleetJob).on(client)))


@api.post("/fleet/open")
def open_job() -> Response:
    with _client() as client:
        return reply(_runs().collect(body(FleetJob).on(client)))


@api.post("/workbench/fit")
def fit() -> Response:
    return reply(workbench.fit(body(workbench.Bench)))


@api.post("/workbench/tune")
def tune() -> Response:
    return reply(workbench.tune(body(workbench.Bench)))


@api.post("/workbench/load")
def load() -> Response:
    asked = body(_Table)
    table = tables.read(_runs().folder.upload(asked.upload), page_options(asked.options))
    return reply(workbench_files.plottable(table))


@api.post("/workbench/save")
def save() -> Response:
    return Response(workbench_files.points_csv(body(workbench_files.Drawn)), mimetype="text/csv")
