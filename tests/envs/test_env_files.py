"""From an environment's file to its lock, with real uv and an index on loopback."""

import pytest
from support.company import PYTHON
from support.env_files import SAMPLES

from harness.envs.lock_inputs import LockInputs
from harness.envs.needs import Needs
from harness.envs.platforms import host_platform
from harness.envs.pythons import Pythons
from harness.envs.recipe import make_recipe
from harness.envs.resolve import Resolver
from harness.errors import Unavailable
from harness.plan.sweep import with_release
from harness.spec.environment import from_argument
from harness.spec.requirements import Requirement


class Desk:
    """A user with files, an index of their own, and one cache of locks."""

    def __init__(self, machine, index):
        self.machine, self.index, self.said = machine, index, []

    def read(self, text, name="requirements.txt"):
        return from_argument(str(self.machine.write(name, text)))

    def resolve(self, environment, **inputs):
        uv, folder = self.machine.uv(self.machine.root / "uv"), self.machine.root / "locks"
        say = self.said.append
        resolver = Resolver(uv, Pythons(uv, folder, say), folder, host_platform(), say)
        return resolver.resolve(LockInputs(environment, host_platform(), **inputs))

    def lock(self, text, name="requirements.txt", **inputs):
        return self.resolve(self.read(text, name).replace(python=PYTHON), **inputs)

    def asked_for(self, name):
        return any(name in path for path in self.index.requests)


@pytest.fixture
def desk(machine, serve):
    index = serve(None)
    index.publish("widget", "1.2.0", "2024-03-01", requires=["base", "setuptools"])
    index.publish("setuptools", "70.0")
    for version, day in (("1.0", "2023-01-10"), ("2.0", "2024-01-10"), ("3.0", "2025-01-10")):
        index.publish("base", version, day)
    machine.set(UV_DEFAULT_INDEX=index.url)
    return Desk(machine, index)


def pins(lock):
    return " ".join(f"{n}{p.version}" for n, p in lock.packages.items() if n != "setuptools")


def test_typed_pins_are_resolved_and_every_run_says_so(desk):
    for _ in range(2):
        lock = desk.lock("widget==1.2.0\n")
    assert pins(lock) == "base3.0 widget1.2.0"
    assert desk.said == [f"requirements: {lock.notes[0]}."] * 2
    assert "lack what they require (base), so it is resolved as pip would" in lock.notes[0]


def test_typed_pins_get_the_extra_that_one_asks_of_another(desk):
    desk.index.publish("plain", "1.0", requires=["base; extra == 'fast'"])
    desk.index.publish("eager", "1.0", requires=["plain[fast]"])
    assert pins(desk.lock("eager==1.0\nplain==1.0\n")) == "base3.0 eager1.0 plain1.0"


def test_a_whole_freeze_keeps_its_lock_though_it_breaks_a_bound_and_has_a_twin(desk):
    desk.index.publish("fussy", "1.0", requires=["base>=2", "tensorflow"])
    desk.index.publish("tensorflow-cpu", "2.17.0")
    text = "base==1.0\nfussy==1.0\ntensorflow-cpu==2.17.0\nwidget==1.2.0\n"
    lock = desk.lock(text)
    assert lock == desk.lock(text, "freeze.txt")
    assert (len(lock.packages), lock.notes, desk.said) == (4, (), [])


def test_a_freeze_from_a_newer_python_is_whole_without_backports(desk):
    desk.index.publish("modern", "1.0", requires=["base; python_version < '3.15'"])
    lock = desk.resolve(desk.read("modern==1.0\nsetuptools==70.0\n"))
    assert pins(lock) == "modern1.0"
    assert lock.notes[0].endswith("on which it lacks base. Name its Python with --python")


def test_a_freeze_with_a_gap_is_completed_as_of_its_day(desk):
    for name in "abc":
        desk.index.publish(name, "1")
    lock = desk.lock("a==1\nb==1\nc==1\nwidget==1.2.0\n")
    assert pins(lock) == "a1 b1 base2.0 c1 widget1.2.0"
    assert lock.notes == ("added, since its packages require them: base 2.0",)


def test_a_gap_that_cannot_be_filled_does_not_stop_a_freeze_or_its_other_gaps(desk):
    desk.index.publish("needy", "1.0", requires=["gone", "native", "foreign", "base"])
    desk.index.publish_sdist("native", "1.0", "no-such-tool")
    desk.index.publish("foreign", "1.0", tag="py3-none-win_amd64")
    others = [f"other{number}" for number in range(15)]
    for name in others:
        desk.index.publish(name, "1")
    lock = desk.lock("needy==1.0\n" + "".join(f"{name}==1\n" for name in others))
    assert lock.packages.keys() == {"base", "needy", *others}
    assert lock.notes[1].startswith("left out (required, but cannot be found or built): ")
    assert all(name in lock.notes[1] for name in ("gone", "native", "foreign"))


def test_what_was_left_out_is_told_when_the_rest_cannot_be_had(desk):
    with pytest.raises(Unavailable, match="no package named 'ours'"):
        desk.lock("--extra-index-url https://example.invalid/simple\nours==1.0\n")
    assert desk.said[0].endswith("your uv or pip settings): --extra-index-url.")


def test_the_project_is_not_said_to_be_left_out_if_it_is_given(desk):
    text = '[project]\nname = "shop"\ndependencies = ["base==1.0"]\n'
    needs = Needs("shop", local=("shop",))
    assert desk.lock(text, "pyproject.toml", needs=needs).notes == ()
    assert desk.lock("-e .\n-e ../mine\nbase==1.0\n", needs=needs).notes == (
        "left out (local, or from a URL): mine",
    )


def test_constraints_bind_and_do_not_install(desk):
    for version in ("2.15.0", "2.17.0"):
        desk.index.publish("tensorflow", version)
        desk.index.publish("tensorflow-cpu", version)
    desk.machine.write("bounds.txt", "base<2\ntensorflow==2.15.0\nunused==1.0\n")
    lock = desk.lock("-c bounds.txt\nwidget\n", backend="tensorflow")
    assert pins(lock) == "base1.0 tensorflow-cpu2.15.0 widget1.2.0"
    with pytest.raises(Unavailable, match=r"base==3.0, which its constraint base<2 rules out"):
        desk.lock("-c bounds.txt\nbase==3.0\nwidget\n")
    swept = with_release(desk.read("-c bounds.txt\nwidget\n"), Requirement("tensorflow"), "2.17.0")
    assert swept.terms.constraints == ("base<2", "unused==1.0")


def test_a_local_package_is_never_looked_up_though_something_requires_it(desk):
    desk.index.publish("plugin", "1.0", requires=["mine", "base"])
    desk.index.publish("mine", "666")
    text = "-e git+https://example.invalid/mine.git\nplugin==1.0\n"
    assert pins(desk.lock(text)) == "base3.0 plugin1.0"
    with pytest.raises(Unavailable, match="mine cannot be had as this file has it"):
        desk.lock(text, dependencies=("mine",))
    assert not desk.asked_for("mine")


def test_a_package_of_another_index_is_taken_only_if_the_user_has_that_index(desk):
    desk.index.publish("ours", "1.0")
    text = (
        'lock-version = "1.0"\n'
        'packages = [{name="base", version="1.0"}, {name="ours", version="1.0", index="URL"}]'
    )
    lock = desk.lock(text.replace("URL", "https://example.invalid/simple"), "pylock.toml")
    assert (pins(lock), desk.asked_for("ours")) == ("base1.0", False)
    assert lock.notes == ("left out (from another index, which is not in your settings): ours",)
    assert pins(desk.lock(text.replace("URL", desk.index.url), "pylock.toml")) == "base1.0 ours1.0"


def test_a_file_for_another_index_is_refused_before_any_name_goes_to_the_public_one(desk):
    environment = desk.read("-i https://example.invalid/simple\nbase==1.0\n").replace(python=PYTHON)
    with pytest.raises(Unavailable, match="not looked up"):
        make_recipe(LockInputs(environment, host_platform()), pytest.fail)
    assert pins(desk.resolve(environment)) == "base1.0"
    desk.machine.set(UV_DEFAULT_INDEX="", UV_OFFLINE="1")
    with pytest.raises(Unavailable, match="Set UV_DEFAULT_INDEX"):
        desk.resolve(environment)
    with pytest.raises(Unavailable, match=r"has --no-index.*Set UV_NO_INDEX"):
        desk.lock("--no-index\n-f wheels\nbase==1.0\n")


def test_a_system_freeze_loses_only_what_cannot_be_had(desk):
    desk.index.publish("torch", "2.5.1", requires=["base"])
    desk.index.publish("scikit-learn", "1.0.2")
    desk.index.publish_sdist("gdal", "3.0", "no-such-tool")
    lock = desk.lock(SAMPLES["Colab"].text + "gdal==3.0\nvendored==1.0\n")
    assert pins(lock) == "base2.0 scikit-learn1.0.2 torch2.5.1"
    assert [note.rpartition(": ")[2] for note in lock.notes[4:]] == ["vendored", "gdal", "base 2.0"]
    assert not desk.asked_for("colab")


def test_a_distributions_own_versions_are_left_out_of_a_list(desk):
    lock = desk.lock("Package Version\nbase 1.0\npython-debian 0.1.36ubuntu1\n")
    assert pins(lock) == "base1.0"
    assert lock.notes[0].endswith("for this Python and platform): python-debian")


def test_a_local_version_gives_way_to_the_indexs_build(desk):
    lock = desk.lock("widget==1.2.0+cu121\n", "freeze.txt")
    assert pins(lock) == "base2.0 widget1.2.0"
    assert lock.notes[0] == "the index's widget 1.2.0 stands in for the file's build, 1.2.0+cu121"


def test_a_local_version_gives_way_in_a_freeze_that_also_breaks_a_bound(desk):
    desk.index.publish("fussy", "1.0", requires=["base<2"])
    lock = desk.lock("base==3.0\nfussy==1.0\nwidget==1.2.0+cpu\n")
    assert pins(lock) == "base3.0 fussy1.0 widget1.2.0"


def test_a_version_that_conda_hides_goes_by_the_day_of_the_build_and_by_bounds(desk):
    desk.index.publish("fussy", "1.0", "2025-06-01", requires=["base<2"])
    desk.index.publish("easy", "1.0", "2025-06-01")
    line = "base @ file:///croot/base_1720101850331/work\n"
    assert pins(desk.lock(line + "easy==1.0\n")) == "base2.0 easy1.0"
    assert pins(desk.lock(line + "fussy==1.0\n")) == "base1.0 fussy1.0"


def test_a_locks_fork_goes_by_the_python_and_another_python_is_refused(desk):
    text = f"""lock-version = "1.0"
        requires-python = "<={PYTHON}.99"
        packages = [
          {{name="base", version="1.0", marker="python_version < '{PYTHON}'"}},
          {{name="base", version="3.0", marker="python_version == '{PYTHON}'"}},
          {{name="setuptools", version="70.0"}},
        ]"""
    assert pins(desk.lock(text, "pylock.toml")) == "base3.0"
    with pytest.raises(Unavailable, match=r"this lock is for Python <=.*, and not for 3\.15"):
        desk.resolve(desk.read(text, "pylock.toml").replace(python="3.15"))


def test_a_compiled_line_with_a_marker_may_be_newer_than_the_rest(desk):
    text = "base==3.0 ; sys_platform != 'win32'\nsetuptools==70.0\n"
    assert pins(desk.lock(text, "requirements.lock")) == "base3.0"


def test_a_framework_that_only_another_package_asks_for_is_its_cpu_build(desk):
    for name in ("tensorflow", "tensorflow-cpu"):
        desk.index.publish(name, "2.17.0")
    desk.index.publish("tensorflow", "2.10.0")
    desk.index.publish("hub", "1.0", requires=["tensorflow", "text"])
    desk.index.publish("old-hub", "1.0", requires=["tensorflow<2.17"])
    desk.index.publish("text", "2.17", requires=["tensorflow==2.17.*"])
    # It fits no TensorFlow, which nothing would say once the GPU build is excluded.
    desk.index.publish("text", "2.18", requires=["tensorflow==2.18.*"])

    def lock(text, **inputs):
        return pins(desk.resolve(from_argument(text).replace(python=PYTHON), **inputs))

    assert lock("hub==1.0") == "hub1.0 tensorflow-cpu2.17.0 text2.17"
    assert lock("hub==1.0", device="gpu") == "hub1.0 tensorflow2.17.0 text2.17"
    assert lock("old-hub==1.0") == "old-hub1.0 tensorflow2.10.0"
