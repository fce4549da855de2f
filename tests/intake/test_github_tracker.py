"""Listing a tracker, and waiting when GitHub asks for it, against a stand-in for its API."""

import json
from datetime import date

import pytest
from support.github import REPOSITORY, GitHub, entry, url_of

from harness.errors import InputError, Unavailable
from harness.intake.github.addresses import parse_repository
from harness.intake.github.client import Client
from harness.intake.github.fetch import fetch_thread, list_issues
from harness.intake.sources import thread_of_text

# The server's clock says 3600, which is decades behind ours.
SPENT = {
    "X-RateLimit-Remaining": "0",
    "X-RateLimit-Reset": "4000",
    "Date": "Thu, 01 Jan 1970 01:00:00 GMT",
}
SECONDARY = (403, {}, {"message": "You have exceeded a secondary rate limit."})
FAULT = (502, {}, {})


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with GitHub() as server:
        server.waits = []
        server.client = Client(server.root + "/api", "t0", lambda s, _: server.waits.append(s))
        server.add(1, "Text")
        yield server


def pages(github, state="open", labels=()):
    for page, more in list_issues(REPOSITORY, state, labels, github.client):
        yield [issue.address.number for issue in page], more


def test_a_page_is_asked_for_only_when_it_is_wanted_and_has_no_pull_requests(github):
    github.page_size = 2
    github.add(2, "Text")
    github.add(3, "A fix", pull_request={"url": "elsewhere"})
    listing = pages(github)
    assert (next(listing), len(github.asked)) == (([2], True), 1)
    assert list(listing) == [([1], False)]
    assert {token for _, token in github.asked} == {"Bearer t0"}


def test_labels_and_the_state_select_issues(github):
    github.add(2, "Text", labels=["type: bug & more", "jax"], state="closed")
    github.add(3, "Text", labels=["jax"])
    assert list(pages(github, "all", ["jax", "type: bug & more"])) == [([2], False)]
    assert list(pages(github, "open", ["jax"])) == [([3], False)]


@pytest.mark.parametrize(
    ("answers", "waits"),
    [
        ([(403, SPENT, {})], [401]),
        ([(429, SPENT | {"Retry-After": "7"}, {})], [7]),
        ([(403, SPENT | {"X-RateLimit-Reset": "5"}, {})], [1]),
        ([SECONDARY] * 3, [60, 120, 240]),
        ([FAULT, (503, {}, {}), (429, {}, {})], [1, 4, 60]),
    ],
)
def test_a_limit_or_a_fault_is_waited_out_for_as_long_as_github_asks(github, answers, waits):
    github.refuse_once("/issues", *answers)
    assert (list(pages(github)), github.waits) == ([([1], False)], waits)


@pytest.mark.parametrize(
    ("answers", "waits"), [([(429, {"Retry-After": "3901"}, {})], 0), ([SECONDARY] * 6, 5)]
)
def test_after_a_limit_that_outlasts_our_patience_nothing_more_is_asked(github, answers, waits):
    github.refuse_once("/issues", *answers)
    for _ in range(2):
        with pytest.raises(Unavailable, match="rate limit is spent"):
            fetch_thread(url_of(1), github.client)
    assert (len(github.waits), len(github.asked)) == (waits, len(answers))


def test_retries_are_not_repeated_for_every_issue_while_github_is_down(github):
    github.refuse_once("/issues", *[FAULT] * 5)
    for _ in range(2):
        with pytest.raises(Unavailable, match="answered 502"):
            fetch_thread(url_of(1), github.client)
    fetch_thread(url_of(1), github.client)
    github.refuse_once("/issues", FAULT)
    fetch_thread(url_of(1), github.client)
    assert github.waits == [1, 4, 15, 1]


@pytest.mark.parametrize(
    ("path", "words"), [("/elsewhere", "outside itself"), ("/api/round", "not what GitHub")]
)
def test_a_next_page_outside_the_api_or_in_a_circle_is_not_followed(github, path, words):
    github.interfere = lambda _: (200, {"Link": f'<{github.root}{path}>; rel="next"'}, [])
    with pytest.raises(Unavailable, match=words):
        list(pages(github))
    assert "/elsewhere" not in github.paths


def test_an_issue_is_one_thread_from_the_api_and_from_the_json_that_gh_saves(github):
    github.add(5, "It\x1b[2J fails\r\n\ud800badly", ["More"], labels=["jax"])
    thread = fetch_thread(url_of(5), github.client)
    assert (thread.opened, thread.labels) == (date(2024, 10, 20), ("jax",))
    assert [post.text for post in thread.posts] == ["It fails\nbadly", "More"]
    saved = {
        "author": {"login": "asker"},
        "body": "It fails\nbadly",
        "comments": [{"author": {"login": "asker"}, "body": "More"}],
        "createdAt": "2024-10-20T08:00:00Z",
        "labels": [{"id": "x", "name": "jax"}],
        "title": "Trouble number 5",
        "url": url_of(5),
    }
    assert thread_of_text(json.dumps(saved, indent=2), "-") == thread
    assert thread_of_text(json.dumps(github.issues[5]), "5.json").posts == thread.posts[:1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"body": "cut', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (json.dumps([entry("a", "b")] * 2), "Save each issue"),
        ('{"title": "No text"}', "with its body"),
    ],
    ids=["cut", "deep", "list", "no body"],
)
def test_json_that_is_not_one_issue_is_refused_with_its_cause(text, words):
    with pytest.raises(InputError, match=words):
        thread_of_text(text, "saved.json")


def test_a_repository_is_named_as_people_copy_it():
    for text in ("a/b.c", "https://github.com/a/b.c/issues", "https://github.com/a/b.c.git"):
        assert parse_repository(text) == "a/b.c"
    for text in ("a", "a/..", "a/b?x=1", "a/b/c", "https://example.invalid/a/b"):
        with pytest.raises(ValueError, match="OWNER/NAME"):
            parse_repository(text)
