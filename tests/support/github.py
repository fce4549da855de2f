"""A stand-in for GitHub's API on loopback, which answers as its docs say."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

REPOSITORY = "some/project"
# Later pages are under the repository's id, as on GitHub.
_PATH = re.compile(rf"/api/(?:repos/{REPOSITORY}|repositories/12)/issues(?:/(\d+)(/comments)?)?")
_NOT_FOUND = (404, {}, {"message": "Not Found"})


def entry(author, body):
    return {"user": {"login": author}, "body": body}


def url_of(number):
    return f"https://github.com/{REPOSITORY}/issues/{number}"


class GitHub:
    def __init__(self):
        # By number.
        self.issues, self.comments = {}, {}
        # By path, an answer to give in place of the usual: status, headers and JSON.
        self.answers = {}
        # Takes a path, and returns such an answer or None.
        self.interfere = lambda path: None
        self.page_size = 100
        # Each request's path and its Authorization header.
        self.asked = []
        self.agent = None

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.variables = {"GITHUB_API_URL": self.root + "/api", "NO_PROXY": "*"}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    @property
    def paths(self):
        return [path for path, _ in self.asked]

    def add(self, number, body, comments=(), labels=(), **fields):
        """Open an issue, or replace it. Its comments are its reporter's."""
        self.comments[number] = [entry("asker", text) for text in comments]
        self.issues[number] = entry("asker", body) | {
            "number": number,
            "title": f"Trouble number {number}",
            "html_url": url_of(number),
            "state": "open",
            "labels": [{"name": name} for name in labels],
            "comments": len(comments),
            "created_at": "2024-10-20T08:00:00Z",
            "updated_at": "2024-10-21T08:00:00Z",
            **fields,
        }

    def refuse_once(self, words, *answers):
        """Give these answers in turn to the next requests whose path has these words."""
        left, before = list(answers), self.interfere
        self.interfere = lambda path: left.pop(0) if left and words in path else before(path)

    def answer(self, path):
        if answer := self.interfere(path) or self.answers.get(path):
            return answer
        parts = urlsplit(path)
        match, query = _PATH.fullmatch(parts.path), dict(parse_qsl(parts.query))
        if not match or (match[1] and int(match[1]) not in self.issues):
            return _NOT_FOUND
        if match[2]:
            return self._page(self.comments[int(match[1])], parts.path, query)
        if match[1]:
            return 200, {}, self.issues[int(match[1])]
        labels = set(filter(None, query.get("labels", "").split(",")))
        chosen = [
            issue
            for _, issue in sorted(self.issues.items(), reverse=True)
            if query.get("state", "open") in ("all", issue["state"])
            and labels <= {label["name"] for label in issue["labels"]}
        ]
        return self._page(chosen, "/api/repositories/12/issues", query)

    def _page(self, items, path, query):
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        link = f'<{self.root}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        headers = {"Link": link} if page * size < len(items) else {}
        return 200, headers, items[(page - 1) * size : page * size]


class _Handler(BaseHTTPRequestHandler):
    # Any other method gets an error, so a test fails if anything is posted.
    def do_GET(self):
        github = self.server.github
        github.asked.append((self.path, self.headers["Authorization"]))
        github.agent = self.headers["User-Agent"]
        status, headers, body = github.answer(self.path)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass
