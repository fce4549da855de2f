"""The JSON keys that release d220882 printed and wrote. More may be added, and none taken away."""

import pytest
from released.replay import key_paths, recorded, recorded_setting
from released.surface import json_answers

RELEASED = recorded("json_keys")


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    with recorded_setting(tmp_path_factory.mktemp("json")) as (project, _):
        return json_answers(project)


@pytest.mark.parametrize("source", RELEASED)
def test_no_json_key_is_lost(answers, source):
    assert set(RELEASED[source]) - key_paths(answers[source]) == set()
