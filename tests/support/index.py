"""A package index on loopback that speaks the simple API, as JSON (PEP 691, 700) or as HTML."""

import base64
import hashlib
import json
import socket
import threading
from contextlib import suppress
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urljoin, urlsplit

from packaging.utils import canonicalize_name

from support.wheels import BACKEND, build_sdist, build_wheel, module_name


class Index:
    """Serves while it is open in a `with` block."""

    def __init__(self, credentials=None, tls=None, html=False):
        # A server's SSLContext, for HTTPS.
        self.tls = tls
        # Whether it speaks only HTML, as simple mirrors do.
        self.html = html
        # The status for a package that it lacks.
        self.not_found = 404
        # Another index, to which every request is redirected.
        self.moved_to = None
        # True answers 503 to everything, and "closed" hangs up without an answer.
        self.down = False
        # Paths that contain this text get 503.
        self.down_for = None
        # The (user, password) that every request must carry, if any.
        self.credentials = credentials
        # The path of each request, in order.
        self.requests = []
        self._projects = {}
        self._wheels = {}

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://{self.host}/simple/"

    @property
    def host(self):
        return f"127.0.0.1:{self._server.server_port}"

    @property
    def url_with_credentials(self):
        login = ":".join(quote(part, safe="") for part in self.credentials)
        return self.url.replace("://", f"://{login}@")

    def publish(
        self,
        name,
        version,
        uploaded="2024-01-10",
        files=None,
        requires=(),
        requires_python=None,
        tag="py3-none-any",
        yanked=False,
    ):
        """Add a wheel, or replace the one of that version and tag. `uploaded` may be None."""
        if files is None:
            files = {f"{module_name(name)}/__init__.py": f"__version__ = {version!r}\n"}
        filename, data = build_wheel(name, version, files, requires, requires_python, tag)
        return self._add(name, filename, data, uploaded, requires_python, yanked)

    def publish_sdist(self, name, version, tool, uploaded="2024-01-10"):
        """Add an sdist, to be built by `tool`, which `publish_build_tool` has added."""
        return self._add(name, *build_sdist(name, version, tool), uploaded)

    def publish_build_tool(self, name, version, uploaded="2024-01-10", requires=()):
        """Add a build backend. A module that it builds has its version as `BUILT_BY`."""
        source = f"VERSION = {version!r}\n{BACKEND}"
        return self.publish(name, version, uploaded, {f"{module_name(name)}.py": source}, requires)

    def withdraw(self, name):
        """Remove a package with all of its releases."""
        self._projects.pop(name, None)

    def _add(self, name, filename, data, uploaded, requires_python=None, yanked=False):
        entry = {
            "filename": filename,
            "url": f"/files/{quote(filename)}",
            "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
            "size": len(data),
            "requires-python": requires_python,
            "yanked": yanked,
        }
        if uploaded:
            entry["upload-time"] = f"{uploaded}T12:00:00.000000Z"
        self._wheels[filename] = data
        self._projects.setdefault(canonicalize_name(name), {})[filename] = entry
        return filename

    def answer(self, path):
        """The content type and the body at a path, or None."""
        match path.strip("/").split("/"):
            case ["files", filename] if filename in self._wheels:
                return "application/octet-stream", self._wheels[filename]
            case ["flat"]:
                return _links(f for files in self._projects.values() for f in files.values())
            case ["simple", name] if name in self._projects and self.html:
                return _links(self._projects[name].values())
            case ["simple", name] if name in self._projects:
                files = self._projects[name]
                page = {
                    "meta": {"api-version": "1.1"},
                    "name": name,
                    "versions": sorted({f.removesuffix(".tar.gz").split("-")[1] for f in files}),
                    "files": list(files.values()),
                }
                return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()
        return None

    def admits(self, authorization):
        if not self.credentials:
            return True
        login = base64.b64encode(":".join(self.credentials).encode()).decode()
        return authorization == f"Basic {login}"


def _links(files):
    lines = []
    for file in files:
        given = {key: file.get(key) for key in ("requires-python", "upload-time")}
        data = "".join(f' data-{key}="{escape(value)}"' for key, value in given.items() if value)
        href = f"{file['url']}#sha256={file['hashes']['sha256']}"
        lines.append(f'<a href="{href}"{data}>{file["filename"]}</a>')
    return "text/html", "\n".join(lines).encode()


class _Server(ThreadingHTTPServer):
    def finish_request(self, request, address):
        if not self.index.tls:
            return super().finish_request(request, address)
        secure = self.index.tls.wrap_socket(request, True, do_handshake_on_connect=False)
        with secure, suppress(OSError):
            try:
                secure.do_handshake()
            except OSError:
                # Closing with the request unread would reset the connection, and lose our alert.
                while socket.socket.recv(secure, 4096):
                    pass
            else:
                super().finish_request(secure, address)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, path = self.server.index, unquote(urlsplit(self.path).path)
        index.requests.append(path)
        if index.down == "closed":
            return
        if index.down or (index.down_for and index.down_for in path):
            self._reply(503)
        elif index.moved_to:
            self._reply(302, location=urljoin(index.moved_to.url, self.path))
        elif not index.admits(self.headers["Authorization"]):
            self._reply(401)
        elif answer := index.answer(path):
            self._reply(200, *answer)
        else:
            self._reply(index.not_found)

    do_HEAD = do_GET

    def _reply(self, status, content_type="text/plain", body=b"", location=None):
        self.send_response(status)
        if location:
            self.send_header("Location", location)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        # So that uv sees at once what a test publishes between two runs.
        self.send_header("Cache-Control", "no-cache")
        if status == 401:
            self.send_header("WWW-Authenticate", 'Basic realm="index"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
