"""The web application: who may use it, how it answers a failure, and the page itself."""

import secrets
from functools import cache

from flask import Flask, Response, abort, render_template, request
from werkzeug.exceptions import HTTPException

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.kernels import KERNELS
from svmfleet.report.plotting import ASSETS, plotly_js
from svmfleet.ui import controls, routes, workbench
from svmfleet.ui.folder import UPLOAD_BYTES, Missing
from svmfleet.ui.runs import Runs
from svmfleet.ui.web import problem, reply

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline';"
    " img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_SECRET = (
    "This page opens only at the whole address that `svmfleet ui` printed, which is new at each start."
)


def make_app(port: int, secret: str, runs: Runs) -> Flask:
    """The secret starts every path. A cookie would also be sent to other users' servers on this PC."""
    app = Flask(__name__, static_url_path=f"/{secret}/static")
    app.config["MAX_CONTENT_LENGTH"] = UPLOAD_BYTES
    app.extensions["runs"] = runs
    app.register_blueprint(routes.api, url_prefix=f"/{secret}")
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    @app.before_request
    def refuse_strangers() -> None:
        """Any site can reach loopback from a user's browser, directly or by pointing its name here."""
        host = request.headers.get("Host")
        if host not in hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, f"This page answers only to itself, at 127.0.0.1:{port}.")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), secret.encode()):
            abort(403, _NO_SECRET)

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(SvmfleetError)
    @app.errorhandler(OSError)
    def failed(error: Exception) -> Response:
        status = 404 if isinstance(error, Missing) else 422 if isinstance(error, InputError) else 503
        return reply(problem(error), status)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.get(f"/{secret}/")
    def page() -> str:
        return render_template(
            "page.html",
            master=runs.fleet and runs.fleet.address,
            folder=runs.folder.root,
            kernels=KERNELS,
            parameters=workbench.PARAMETERS,
            limits={"points": workbench.MOST_POINTS, "bytes": UPLOAD_BYTES},
            controls=controls,
        )

    @app.get(f"/{secret}/shared/<any('plotly.js', 'charts.js', 'style.css'):name>")
    def shared(name: str) -> Response:
        return Response(_shared(name), mimetype="text/css" if name.endswith(".css") else "text/javascript")

    return app


@cache
def _shared(name: str) -> bytes:
    return plotly_js().encode() if name == "plotly.js" else (ASSETS / name).read_bytes()
