"""As much of the Hugging Face Hub as it takes to hold one repository."""

import base64
import hashlib
import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar
from urllib.parse import unquote, urlsplit

COMMIT = "a" * 40


class FakeHub(BaseHTTPRequestHandler):
    files: ClassVar = {}
    created: ClassVar = []
    user_agents: ClassVar = set()

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), urlsplit(self.path).path
        self.user_agents.add(self.headers["User-Agent"])
        address = f"http://{self.headers['Host']}/me/run"
        if path == "/api/repos/create":
            self.created.append(json.loads(body))
            self.answer({"url": address})
        elif "/preupload/" in path:
            regular = {"uploadMode": "regular", "shouldIgnore": False}
            self.answer(
                {"files": [{"path": x["path"]} | regular for x in json.loads(body)["files"]]}
            )
        elif "/commit/" in path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    self.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            self.answer({"commitUrl": f"{address}/commit/{COMMIT}", "commitOid": COMMIT})
        else:
            self.answer({})

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if "/me/run" not in path:
            self.send_error(404)
        elif "/resolve/" in path:
            self.answer(self.files[path.split("/", 5)[5]])
        elif "/tree/" in path:
            self.answer(
                [
                    {"type": "file", "path": k, "size": len(x), "oid": digest(x)}
                    for k, x in self.files.items()
                ]
            )
        else:
            self.answer(
                {"id": "me/run", "sha": COMMIT, "siblings": [{"rfilename": x} for x in self.files]}
            )

    do_HEAD = do_GET  # noqa: N815

    def answer(self, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(200)
        for header in {
            "Content-Length": len(data),
            "X-Repo-Commit": COMMIT,
            "ETag": digest(data),
        }.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data * (self.command != "HEAD"))

    def log_message(self, *arguments):
        pass


def digest(data):
    return hashlib.sha1(data).hexdigest()


@contextmanager
def fake_hub():
    """The environment in which commands talk to a fake on this machine, and to nothing else."""
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeHub) as server:
        threading.Thread(target=server.serve_forever).start()
        plain = {
            k: x
            for k, x in os.environ.items()
            if not k.startswith("HF_") and "proxy" not in k.lower()
        }
        own = {
            "HF_HOME": str(Path("home").absolute()),
            "HF_TOKEN": "hf_x",
            "HF_HUB_DISABLE_XET": "1",
        }
        try:
            yield plain | own | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        finally:
            FakeHub.files.clear()
            server.shutdown()
