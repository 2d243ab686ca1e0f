"""The page's routes, and the rule on who may use them."""

import threading
from functools import cache
from typing import TypeVar

import msgspec
from flask import Flask, Response, abort, render_template, request
from werkzeug.exceptions import HTTPException

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.kernels import KERNELS
from svmfleet.master.client import Client
from svmfleet.report.plotting import ASSETS, plotly_js
from svmfleet.ui import files, workbench

T = TypeVar("T")

UPLOAD_BYTES = 20 * 2**20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline';"
    " img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(port: int, master: str | None = None, client: Client | None = None) -> Flask:
    """`client` holds the token, and only what the master says of its jobs and workers reaches the page."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = UPLOAD_BYTES
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
    asking = threading.Lock()  # a client serves one thread at a time

    @app.before_request
    def refuse_strangers() -> None:
        """Any site can reach loopback from a user's browser, directly or by pointing its name here."""
        host = request.headers.get("Host")
        if host not in hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, f"This page answers only to itself, at http://127.0.0.1:{port}/.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(SvmfleetError)
    def failed(error: SvmfleetError) -> Response:
        return _json({"error": str(error)}, 422 if isinstance(error, InputError) else 503)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return _json({"error": error.description}, error.code or 500)

    @app.get("/")
    def page() -> str:
        limits = {"points": workbench.MOST_POINTS, "bytes": UPLOAD_BYTES}
        return render_template("page.html", master=master, kernels=KERNELS, limits=limits)

    @app.get("/shared/<any('plotly.js', 'charts.js', 'style.css'):name>")
    def shared(name: str) -> Response:
        return Response(_shared(name), mimetype="text/css" if name.endswith(".css") else "text/javascript")

    @app.post("/fit")
    def fit() -> Response:
        return _json(workbench.fit(_body(workbench.Bench)))

    @app.post("/tune")
    def tune() -> Response:
        return _json(workbench.tune(_body(workbench.Bench)))

    @app.post("/load")
    def load() -> Response:
        return _json(files.read_columns(request.get_data()))

    @app.post("/save")
    def save() -> Response:
        return Response(files.points_csv(_body(files.Drawn)), mimetype="text/csv")

    @app.get("/fleet")
    def fleet() -> Response:
        if client is None:
            abort(404, "Start `svmfleet ui` with --master to see a fleet.")
        with asking:
            return _json({"workers": client.workers(), "jobs": client.jobs()})

    return app


@cache
def _shared(name: str) -> bytes:
    return plotly_js().encode() if name == "plotly.js" else (ASSETS / name).read_bytes()


def _body(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(str(error).replace("`", "").replace("$.params.", "")) from None


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")
