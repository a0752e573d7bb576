"""The dashboard's server. It only reads, and only for this machine."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import flask
from werkzeug.serving import make_server

from rollick.config.defaults import DASHBOARD_PORT
from rollick.core.errors import RollickError, UsageError
from rollick.core.system.rpc import ProcessClient
from rollick.monitor.dashboard import views
from rollick.monitor.dashboard.page import page
from rollick.monitor.dashboard.runs import StoredRun, find_runs
from rollick.monitor.dashboard.videos import video

_LOOPBACK = "127.0.0.1"
_REFRESH_SECONDS, _LINGER_SECONDS = 2, 3
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(results: Path) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    # Another name could be a stranger's, pointed at this machine so that their page may read ours.
    app.config["TRUSTED_HOSTS"] = [_LOOPBACK, "localhost"]
    app.json.sort_keys = False  # type: ignore[attr-defined]

    def asked_run() -> StoredRun:
        """Give the run that the request names. The name is looked up, never made into a path."""
        return find_runs(results).get(flask.request.args["run"]) or flask.abort(404)

    @app.get("/")
    def index() -> str:
        return page()

    @app.get("/api/pause")
    def pause() -> Any:
        """Pace the page. A browser slows a hidden tab's own timers to one a minute."""
        time.sleep(_REFRESH_SECONDS)
        return {}

    @app.get("/api/runs")
    def runs() -> Any:
        return views.overview(find_runs(results).values())

    @app.get("/api/run")
    def run() -> Any:
        return views.detail(asked_run())

    @app.get("/api/episodes")
    def episodes() -> Any:
        run, arguments = asked_run(), flask.request.args
        behaviors = {behavior.evidence.behavior: behavior for behavior in run.behaviors}
        behavior = behaviors.get(arguments["behavior"]) or flask.abort(404)
        return views.episodes(run, behavior, arguments.get("step", -1, int))

    @app.get("/api/replay")
    def replay() -> Any:
        return views.plain(video(asked_run()))

    @app.errorhandler(RollickError)
    def explain(error: RollickError) -> Any:
        return {"error": str(error)}, 422

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    return app


class Dashboard:
    """The dashboard's server, on a thread. Without a `port`, it takes the usual one if it can."""

    def __init__(self, results: Path, port: int | None = None) -> None:
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # It would list every request.
        self._asked_at = -float("inf")
        app = make_app(results)
        app.before_request(self._note_request)
        with _listening(port) as listener:
            port = listener.getsockname()[1]
            self._server = make_server(_LOOPBACK, port, app, threaded=True, fd=listener.fileno())
        self._address = f"http://{_LOOPBACK}:{port}/"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def address(self) -> str:
        return self._address

    def linger(self) -> None:
        """Give a page that is open the time to see how the run has ended."""
        if time.monotonic() - self._asked_at < _LINGER_SECONDS:
            time.sleep(_LINGER_SECONDS)

    def close(self) -> None:
        self._server.shutdown()

    def _note_request(self) -> None:
        self._asked_at = time.monotonic()


@contextmanager
def dashboard_process(results: Path, port: int | None) -> Iterator[str]:
    """Serve from another process, which cannot slow a run by taking Python's lock. Give its URL."""
    server = f"{__name__}:Dashboard"
    if_lost = "The dashboard ended with code {code}."
    with closing(ProcessClient(server, [(results.absolute(), port)], if_lost, {})) as client:
        address = client.submit(Dashboard.address).result()
        try:
            yield address
        finally:  # A run that has failed has an ending to show too.
            with suppress(RollickError):
                client.submit(Dashboard.linger).result()


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, DASHBOARD_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listening(0)
        raise UsageError(
            f"Cannot listen on port {port}: {error}. Choose another --port."
        ) from error
