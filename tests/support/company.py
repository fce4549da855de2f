"""A company's machine and network on loopback: its settings, certificate authority and proxy."""

import base64
import os
import select
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

from harness.envs.build import Builder
from harness.envs.cache import Cache
from harness.envs.index import Index
from harness.envs.lock_inputs import LockInputs
from harness.envs.platforms import host_platform
from harness.envs.pythons import Pythons
from harness.envs.resolve import Resolver
from harness.envs.settings import read_settings
from harness.envs.uv import Uv
from harness.spec.environment import from_argument

PYTHON = f"3.{sys.version_info.minor}"
_SETTINGS = ("UV_", "PIP_", "SSL_", "REQUESTS_", "CURL_", "NETRC", "XDG_", "CONDA_", "HTTP_")


class Machine:
    """This process with none of its own settings, in a home and a working folder of its own."""

    def __init__(self, root, monkeypatch, shared_cache=None):
        self.root, self._monkeypatch, self._caches = root, monkeypatch, 0
        # It saves asking Python about itself. Our indexes' pages are never taken from it.
        self._shared_cache = shared_cache
        for name in list(os.environ):
            if name.startswith(_SETTINGS) or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        for folder in ("home", "work/here", "tmp"):
            (root / folder).mkdir(parents=True)
        monkeypatch.chdir(root / "work/here")
        monkeypatch.setattr(tempfile, "tempdir", str(root / "tmp"))
        self.set(HOME=root / "home", XDG_CONFIG_DIRS=root / "etc", PIP_CONFIG_FILE=os.devnull)
        self.set(UV_HTTP_RETRIES=0)
        # An empty one, which hides /etc/uv/uv.toml.
        self.write("etc/uv/uv.toml", "")

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def configure(self, uv=None, pip=None, **variables):
        """Write the user's uv.toml, the `[global]` of their pip.conf, and their variables."""
        if uv is not None:
            self.write("home/.config/uv/uv.toml", uv)
        if pip is not None:
            # This machine's own /etc/pip.conf is read too, so what it may hold is cleared.
            keys = ("index-url", "extra-index-url", "find-links", "cert", "proxy", "trusted-host")
            cleared = "".join(f"{key} =\n" for key in keys)
            self.set(PIP_CONFIG_FILE=self.write("pip.conf", f"[global]\n{cleared}{pip}"))
        self.set(**variables)

    def listed(self, name="thing"):
        """A package's versions, from our own index client."""
        return [str(r.version) for r in Index(read_settings(), host_platform()).releases(name)]

    def uv(self, cache=None):
        """uv as a new run would have it, by default with an empty cache."""
        self._caches += 1
        return Uv(read_settings(), cache or self.root / f"uv-cache-{self._caches}")

    def fetched(self, name="thing"):
        """The version that uv installs, with no help from our index client."""
        uv = self.uv(self._shared_cache)
        target = self.root / f"target-{self._caches}"
        uv("pip", "install", f"--python={sys.executable}", f"--target={target}", name)
        return next(target.glob(f"{name}-*.dist-info")).stem.partition("-")[2]

    def lock(self, requirements, as_of=None):
        uv = self.uv(self._shared_cache)
        folder = self.root / f"locks-{self._caches}"
        resolver = Resolver(uv, Pythons(uv, folder, print), folder, host_platform(), print)
        environment = from_argument(requirements).with_date_and_python(as_of, PYTHON)
        return resolver.resolve(LockInputs(environment, host_platform()))

    def evaluate(self, lock, module, name):
        """Build a lock with an empty cache, and print a module's attribute in it."""
        uv = self.uv()
        cache = Cache(self.root / f"cache-{self._caches}")
        with Builder(uv, Pythons(uv, cache.root, print), cache, None, shared=True).lend(lock):
            [python] = cache.root.glob("envs/*/venv/bin/python")
            code = f"import {module}; print({module}.{name})"
            return subprocess.check_output([python, "-c", code], text=True).strip()


class Certificates:
    """A private authority, and certificates for 127.0.0.1, made by the `openssl` program."""

    def __init__(self, folder):
        self._folder = folder
        self.authority = self._make("authority", "basicConstraints=critical,CA:TRUE")
        self.stranger = self._make("stranger", "basicConstraints=critical,CA:TRUE")
        leaf, here = "basicConstraints=CA:FALSE", "subjectAltName=IP:127.0.0.1"
        self._make("signed", leaf, here, signed=True)
        self._make("misnamed", leaf, "subjectAltName=DNS:other.invalid", signed=True)
        # As `openssl req -x509` makes one by default.
        self.self_signed = self._make("self-signed", "basicConstraints=critical,CA:TRUE", here)
        self.client = self._make("client", leaf, signed=True)
        self.client.write_text(self.client.read_text() + (folder / "client.key").read_text())

    def _make(self, name, *extensions, signed=False):
        command = "openssl req -x509 -config /dev/null -nodes -days 2 -newkey ec"
        command += f" -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN={name}"
        command += f" -keyout {name}.key -out {name}.pem"
        command += " -CA authority.pem -CAkey authority.key" if signed else ""
        command += "".join(f" -addext {extension}" for extension in extensions)
        subprocess.run(command.split(), cwd=self._folder, check=True, capture_output=True)
        return self._folder / f"{name}.pem"

    def server(self, name="signed", wants_client=False):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._folder / f"{name}.pem", self._folder / f"{name}.key")
        if wants_client:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(self.authority)
        return context


class Proxy(ThreadingTCPServer):
    """An HTTP proxy that leads to one index, whatever is asked for. Use it in a `with` block."""

    daemon_threads = True

    def __init__(self, index, login=None):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = ("127.0.0.1", urlsplit(index.url).port)
        self.login = login
        # The first line of each request.
        self.requests = []
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{login}@{self.host}" if login else f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Relay(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        head = b""
        while (line := self.rfile.readline()).strip():
            head += line
        self.server.requests.append(head.partition(b"\r")[0].decode())
        if self.server.login and base64.b64encode(self.server.login.encode()) not in head:
            self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n")
            self.wfile.write(b"Content-Length: 0\r\nConnection: close\r\n\r\n")
            return
        with socket.create_connection(self.server.target) as index, suppress(OSError):
            if head.startswith(b"CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                index.sendall(head + b"\r\n")
            other = {index: self.connection, self.connection: index}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)
