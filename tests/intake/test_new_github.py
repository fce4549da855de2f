import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from harness.cli.main import verbs
from harness.errors import InputError, Unavailable
from harness.spec.script import load_repro

URL = "https://github.com/some/project/issues/5"
ISSUE = "/api/repos/some/project/issues/5"
COMMENTS = ISSUE + "/comments?per_page=100"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        status, headers, body = self.server.answers.get(self.path, (404, {}, {}))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


def entry(author, body):
    return {"user": {"login": author}, "body": body}


@pytest.fixture
def api(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root = f"http://127.0.0.1:{server.server_port}"
        server.asked = []
        server.answers = {ISSUE: (200, {}, entry("asker", None) | {"title": "It fails"})}

        def take(url=URL):
            env = {"GITHUB_API_URL": server.root + "/api", "GITHUB_TOKEN": "t0", "NO_PROXY": "*"}
            output = tmp_path / "bug.py"
            arguments = ["new", url, "-o", str(output)]
            CliRunner().invoke(verbs, arguments, env=env, catch_exceptions=False)
            return load_repro(output)

        server.take = take
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_reporters_script_is_found_on_a_later_page_of_comments(api):
    link = {"Link": f'<{api.root}/api/page2>; rel="next"'}
    api.answers[COMMENTS] = (200, link, [entry("other", "```\nimport jax\njax.jit(1)\n```")])
    mine = entry("asker", "keras 3.3.3\r\n```\r\nimport keras\r\nkeras.Input(1)\r\n```")
    api.answers["/api/page2"] = (200, {}, [mine])
    repro = api.take(URL + "#issuecomment-1")
    assert repro.title == "It fails"
    assert repro.upstream == URL
    assert repro.dependencies == ("keras==3.3.3",)
    assert api.asked == [(path, "Bearer t0") for path in (ISSUE, COMMENTS, "/api/page2")]


def test_a_moved_pull_request_is_followed(api):
    api.answers[ISSUE] = (301, {"Location": f"{api.root}/api/moved"}, {})
    api.answers["/api/moved"] = (200, {}, entry("asker", "import torch\ntorch.ones(1)"))
    api.answers[COMMENTS] = (200, {}, [])
    assert api.take(URL.replace("issues", "pull") + "/files").dependencies == ("torch",)


@pytest.mark.parametrize("path", ["/api-other/page", "/api/../other"])
@pytest.mark.parametrize(
    ("status", "name", "form"), [(200, "Link", '<{}>; rel="next"'), (302, "Location", "{}")]
)
def test_nothing_outside_the_api_is_asked(api, path, status, name, form):
    api.answers[COMMENTS] = (status, {name: form.format(api.root + path)}, [])
    with pytest.raises(Unavailable, match="outside"):
        api.take()
    assert [path for path, _ in api.asked] == [ISSUE, COMMENTS]


@pytest.mark.parametrize(
    ("status", "headers", "error", "words"),
    [
        (404, {}, InputError, "no such issue"),
        (401, {}, InputError, "refused GITHUB_TOKEN"),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "3660"}, Unavailable, "01:01"),
        (429, {"retry-after": "60"}, Unavailable, "rate limit.*in 60 s"),
        (502, {}, Unavailable, "answered 502"),
        (200, {}, Unavailable, "not what GitHub's API gives"),
    ],
)
def test_a_refusal_names_its_cause(api, status, headers, error, words):
    api.answers[ISSUE] = (status, headers, {"message": "no"})
    with pytest.raises(error, match=words):
        api.take()


@pytest.mark.parametrize(
    "url", ["https://example.invalid/a/b/issues/5", "https://github.com/some/project"]
)
def test_other_urls_are_refused_unasked(api, url):
    with pytest.raises(InputError, match="only the URL of a GitHub issue"):
        api.take(url)
    assert api.asked == []
