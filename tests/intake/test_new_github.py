"""Reading an issue from a stand-in for GitHub's API, which answers as its docs say."""

import pytest
from click.testing import CliRunner
from support.github import GitHub, entry

from harness.cli.main import verbs
from harness.errors import InputError, Unavailable
from harness.spec.script import load_repro

URL = "https://github.com/some/project/issues/5"
ISSUE = "/api/repos/some/project/issues/5"
COMMENTS = ISSUE + "/comments?per_page=100"


@pytest.fixture
def api(tmp_path):
    with GitHub() as server:
        server.answers = {ISSUE: (200, {}, entry("asker", None) | {"title": "It fails"})}

        def take(url=URL, token="t0"):
            env = server.variables | {"GITHUB_TOKEN": token, "NETRC": str(tmp_path / "netrc")}
            output = tmp_path / "bug.py"
            arguments = ["new", url, "-o", str(output)]
            CliRunner().invoke(verbs, arguments, env=env, catch_exceptions=False)
            return load_repro(output)

        server.take = take
        yield server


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


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_moved_thread_and_its_comments_are_read_where_they_are_now(api, is_relative):
    moved = "/api/repositories/12/issues/70"
    api.answers[ISSUE] = (301, {"Location": moved if is_relative else api.root + moved}, {})
    api.answers[moved] = (200, {}, entry("asker", "See below.") | {"comments": 1})
    script = entry("asker", "```\nimport torch\ntorch.ones(1)\n```")
    api.answers[f"{moved}/comments?per_page=100"] = (200, {}, [script])
    assert api.take(URL.replace("issues", "pull") + "/files").dependencies == ("torch",)


def test_an_issue_without_comments_takes_one_request_with_our_name_and_the_token(api, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login ann password old\n")
    api.answers[ISSUE] = (200, {}, entry("asker", "import torch\ntorch.ones(1)") | {"comments": 0})
    api.take()
    assert (api.asked, api.agent) == ([(ISSUE, "Bearer t0")], "repro-matrix")


@pytest.mark.parametrize("token", ["ghp_a\u2026", "ghp_a\nb"])
def test_a_token_that_was_pasted_badly_is_refused_and_not_shown(api, token):
    with pytest.raises(InputError, match=r"^GITHUB_TOKEN holds a character that no token has$"):
        api.take(token=token)


@pytest.mark.parametrize("path", ["/api-other/page", "/api/../other"])
@pytest.mark.parametrize(
    ("status", "name", "form"), [(200, "Link", '<{}>; rel="next"'), (302, "Location", "{}")]
)
def test_nothing_outside_the_api_is_asked(api, path, status, name, form):
    api.answers[COMMENTS] = (status, {name: form.format(api.root + path)}, [])
    with pytest.raises(Unavailable, match="outside"):
        api.take()
    assert [path for path, _ in api.asked] == [ISSUE, COMMENTS]


HOURLY = {"x-ratelimit-remaining": "41", "x-ratelimit-reset": "3660"}
SECONDARY = "You have exceeded a secondary rate limit."


@pytest.mark.parametrize(
    ("status", "headers", "message", "error", "words"),
    [
        (404, {}, "Not Found", InputError, "no such issue.*GITHUB_TOKEN has no access"),
        (410, {}, "This issue was deleted", InputError, r"gone \(This issue was deleted"),
        (401, {}, "Bad credentials", InputError, "refused GITHUB_TOKEN"),
        (403, HOURLY | {"x-ratelimit-remaining": "0"}, "", Unavailable, "at 01:01 UTC$"),
        (429, HOURLY | {"retry-after": "60"}, SECONDARY, Unavailable, "rate limit.*in 60 s"),
        (403, HOURLY, SECONDARY, Unavailable, "rate limit.*in a minute"),
        (429, HOURLY, "", Unavailable, "rate limit.*in a minute"),
        (403, HOURLY, "Protected by\n\x1b[1mSAML", Unavailable, r"403 \(Protected by SAML\)"),
        (502, {}, None, Unavailable, "answered 502$"),
        (200, {}, "no", Unavailable, "not what GitHub's API gives"),
    ],
)
def test_a_refusal_names_its_cause(api, status, headers, message, error, words):
    api.answers[ISSUE] = (status, headers, {"message": message})
    with pytest.raises(error, match=words):
        api.take()


@pytest.mark.parametrize("status", [401, 404, 429])
def test_a_refusal_without_a_token_advises_one(api, status):
    api.answers[ISSUE] = (status, {}, {})
    with pytest.raises((InputError, Unavailable), match=r"[Ss]et GITHUB_TOKEN$|TOKEN raises"):
        api.take(token="")
    assert api.asked == [(ISSUE, None)]


@pytest.mark.parametrize(
    "url", ["https://example.invalid/a/b/issues/5", "https://github.com/some/project"]
)
def test_other_urls_are_refused_unasked(api, url):
    with pytest.raises(InputError, match="only the URL of a GitHub issue"):
        api.take(url)
    assert api.asked == []
