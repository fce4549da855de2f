"""A lock's overrides and digest."""

import json

import pytest
from pydantic import ValidationError

from harness.envs.lock import Lock, Package

LOCK = Lock(python="3.11", platform="linux-x86_64", packages={"keras": Package(version="3.0.4")})
NOTES = ["keras==3.0.4 overrides another package's bound", "numpy is held below 2"]


def stored(**fields):
    return json.dumps(LOCK.model_dump(exclude={"overrides"}) | fields)


def test_a_lock_stored_without_overrides_recovers_them_from_its_notes():
    lock = Lock.model_validate_json(stored(notes=NOTES))
    assert lock.overrides == ("keras==3.0.4",)
    assert lock.notes == tuple(NOTES)


@pytest.mark.parametrize("overrides", [(), ("jax==0.4.1",)])
def test_stored_overrides_do_not_depend_on_the_notes(overrides):
    lock = Lock.model_validate_json(stored(notes=NOTES, overrides=overrides))
    assert lock.overrides == overrides


@pytest.mark.parametrize("notes", [None, 3, [3]])
def test_damaged_notes_are_a_validation_error(notes):
    with pytest.raises(ValidationError):
        Lock.model_validate_json(stored(notes=notes))


def test_overrides_are_no_part_of_the_digest():
    assert LOCK.replace(overrides=("keras==3.0.4",)).digest == LOCK.digest


def test_a_changed_copy_has_a_digest_of_its_own():
    before = LOCK.digest
    changed = LOCK.replace(python="3.12")
    assert changed.digest == Lock.model_validate(changed.model_dump()).digest
    assert changed.digest != before
    assert LOCK.digest == before
