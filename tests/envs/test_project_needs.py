"""How a project's requirements join an environment's, with the real uv on a loopback index."""

import pytest
from support.company import PYTHON

from harness.envs.giving_way import hold_most
from harness.envs.lock_inputs import LockInputs
from harness.envs.needs import Needs
from harness.envs.platforms import host_platform
from harness.envs.pythons import Pythons
from harness.envs.resolve import Resolver
from harness.errors import Unavailable
from harness.spec.environment import Environment, from_argument
from harness.spec.requirements import index_digest


@pytest.fixture
def lock(machine, index):
    """Locks an environment for a project `shop` with these requirements."""
    machine.configure(UV_DEFAULT_INDEX=index.url)
    uv = machine.uv(machine._shared_cache)
    folder = machine.root / "locks"
    resolver = Resolver(uv, Pythons(uv, folder, print), folder, host_platform(), print)

    def resolve(environment, *requirements, **more):
        asked = from_argument(environment) if isinstance(environment, str) else environment
        needs = Needs("shop", requirements, local=("shop",), **more)
        return resolver.resolve(
            LockInputs(asked.replace(python=PYTHON), host_platform(), needs=needs)
        )

    return resolve


def test_only_the_bounds_in_a_pins_way_give_way(lock, index):
    index.publish("engine", "2.0", "2024-06-20", requires=["widget>=1.4"])
    wanted = ("widget<1.2", "packaging<24", "engine==1.0", 'jaxlib==9; sys_platform == "win32"')
    found = lock("engine==2.0", *wanted, requires_python="<3.7")
    assert found.versions == {"engine": "2.0", "widget": "1.5.0", "packaging": "23.2"}
    assert found.notes == (
        f"shop's bound Python<3.7 gives way to Python {PYTHON}",
        "shop's bound widget<1.2 gives way to widget 1.5.0",
        "shop's bound engine==1.0 gives way to engine 2.0",
    )


@pytest.mark.parametrize(
    ("pin", "wanted", "tensorflow"),
    [
        ("tensorflow==2.17.0", "tensorflow-gpu==2.15.0", "2.17.0"),
        ("keras==3.6.0", "tensorflow==2.15.0", "2.17.0"),
        ("keras==3.6.0", "tensorflow[and-cuda]<2.17", "2.16.1"),
    ],
)
def test_a_framework_is_held_back_only_where_the_pin_allows(lock, pin, wanted, tensorflow):
    found = lock(pin, wanted)
    assert found.packages["tensorflow-cpu"].version == tensorflow
    assert found.overrides == ()


def test_a_bound_gives_way_to_a_floor_that_a_release_needs_and_does_not_declare(lock, index):
    for version in ("1.26.4", "2.1.0"):
        index.publish("numpy", version)
    for version in ("2.21.0", "2.22.0"):
        index.publish("tensorflow", version, "2025-06-01", requires=["numpy>=1.26"])
    assert lock("tensorflow==2.21.0", "numpy<2").versions["numpy"] == "1.26.4"
    assert lock("tensorflow==2.22.0 numpy==1.26.4", "numpy<2").versions["numpy"] == "1.26.4"
    assert lock("tensorflow==2.22.0", "numpy<2").notes == (
        "shop's bound numpy<2 gives way to numpy 2.1.0, "
        "since tensorflow 2.22.0 works only with numpy>=2",
    )


def test_a_floor_that_is_newer_than_the_day_moves_only_what_it_must(lock, index):
    index.publish("tool", "1.0", "2023-01-01")
    index.publish("tool", "2.0", "2024-07-01", requires=["widget>=1.3"])
    index.publish("tool", "3.0", "2025-01-01")
    found = lock("keras==3.0.4", "tool>=2", "packaging")
    assert (found.versions["tool"], found.versions["packaging"]) == ("2.0", "23.2")
    assert (found.as_of, found.versions["widget"]) == ("2024-01-24", "1.5.0")


def test_a_mistake_of_the_projects_own_is_not_blamed_on_a_pin(lock):
    with pytest.raises(Unavailable, match="shop asks for widget==9, and no release fits"):
        lock("keras==3.6.0", "widget==9")
    with pytest.raises(Unavailable, match="No solution"):
        lock(Environment(name="declared", argument=""), "tensorflow==2.15.0", "keras>=3")


def test_private_names_never_reach_the_index(lock, index):
    index.publish("plugin", "1.0", requires=["shop"])
    for name in ("shop", "ours"):
        index.publish(name, "6.6.6")
    assert set(lock("widget==1.1.0", "plugin").packages) == {"widget", "plugin"}
    with pytest.raises(Unavailable, match="shop comes from --project"):
        lock("shop==6.6.6")
    private = {"elsewhere": {"ours": "an index of its own"}}
    freeze = Environment(name="f", argument="f", kind="freeze", requirements=("ours==6.6.6",))
    for environment in ("widget==1.1.0", freeze):
        with pytest.raises(Unavailable, match=r"takes ours from an index of its own.*--env"):
            lock(environment, "ours", **private)
    assert not [path for path in index.requests if "shop" in path or "ours" in path]
    set_up = {"ours": index_digest(index.url)}
    assert "ours" in lock("widget==1.1.0", "ours", indexes=set_up, **private).packages


def test_the_bounds_that_are_held_leave_room_for_no_other():
    def solve(kept):
        return None if "c" in kept or {"a", "f"} <= set(kept) else kept

    assert hold_most("abcdefg", [], solve) == list("abdeg")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "widget>=1\nshop>=1\n"),
        ("requirements.txt", "plugin==1.0\nShop==1.0+local\n"),
        ("list.txt", "Package Version\n------- -------\nplugin 1.0\nshop 1.0\n"),
        ("environment.yml", "dependencies:\n- widget=1.1.0\n- shop\n- pip:\n  - plugin==1.0\n"),
        ("pyproject.toml", '[project]\nname = "app"\ndependencies = ["plugin", "shop"]\n'),
    ],
)
def test_the_project_in_an_environments_file_is_not_looked_up(lock, index, tmp_path, name, text):
    index.publish("plugin", "1.0", requires=["shop"])
    index.publish("shop", "6.6.6")
    (tmp_path / name).write_text(text)
    assert "shop" not in lock(str(tmp_path / name), "widget").packages
    assert not [path for path in index.requests if "shop" in path]
