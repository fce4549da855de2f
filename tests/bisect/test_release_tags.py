import pytest

from harness.bisect.commits.releases import tag_of


@pytest.mark.parametrize(
    ("version", "tags", "expected"),
    [
        ("3.6.0", ["v3.6.0-rc0", "v3.6.0", "v3.6.1", "nightly"], "v3.6.0"),
        ("3.6.0", ["3.6"], "3.6"),
        ("3.6.0", ["release/3.6.0"], "release/3.6.0"),
        ("3.6.0", ["my_gadget-v3.6.0", "v3.6.0"], "my_gadget-v3.6.0"),
        ("3.6.0", ["v3.6.0", "my-gadget@3.6.0"], "my-gadget@3.6.0"),
        ("3.6.0.post1", ["v3.6.0"], "v3.6.0"),
        ("3.6.0", ["other-3.6.0", "v3.6.0rc1", "v13.6.0"], None),
    ],
)
def test_a_release_is_matched_to_its_own_tag(version, tags, expected):
    assert tag_of("my-gadget", version, tags) == expected
