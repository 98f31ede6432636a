"""A model hub on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class HubServer(ThreadingHTTPServer):
    """Serves `files`, keyed by URL path, through a redirect as the hub does."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HubHandler)
        self.files, self.requested_paths = {}, []
        self.response_gate = threading.Event()
        self.response_gate.set()

    def add_model(self, model, content):
        self.files[f"/{model.repository}/resolve/main/{model.file_name}"] = content


class _HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith("/cdn/"):
            self.server.requested_paths.append(self.path)
            self.server.response_gate.wait()
            self.send_response(302)
            self.send_header("Location", f"/cdn{self.path}")
            self.end_headers()
        elif (content := self.server.files.get(self.path.removeprefix("/cdn"))) is None:
            self.send_error(404)
        else:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def run_hub(monkeypatch):
    """Yield a `HubServer`, and enable downloads from it for this process and its children."""
    with HubServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("STREAMREC_OFFLINE")
        try:
            yield server
        finally:
            server.response_gate.set()
            server.shutdown()
