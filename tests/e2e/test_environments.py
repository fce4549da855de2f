"""Resolving and building environments, through the command and a real uv."""

import json
import shutil
import sys

from support.wheels import build_wheel

HERE = f"3.{sys.version_info.minor}"


def run(project, *environments, flags=(), env=None):
    project.write("hello.py", "print('hello')")
    asked = [word for text in environments for word in ("--env", text)]
    return project.run("hello.py", *asked, "--python", HERE, *flags, env=env)


def test_environments_resolve_as_of_their_day_and_say_what_is_odd(project, index):
    index.publish("keras-nightly", "3.9.0.dev1", "2025-02-01")
    index.publish("greedy", "1.0", "2025-03-01", requires=["keras", "keras-nightly"])
    project.write("frozen.txt", "tensorflow==2.17.0\nwidget==1.0.0\n")
    asked = ["keras==3.6.0", "keras==3.0.4", "keras==nightly", "frozen.txt", "greedy==1.0"]
    asked += ["widget==1.2.5", "widget==1.0.0 nunpy"]
    dated, forced, nightly, frozen, *refused = run(project, *asked, flags=["--list"])
    assert (dated["as_of"], dated["notes"]) == ("2024-10-07", [])
    assert dated["packages"]["tensorflow-cpu"] == "2.17.0"
    assert (forced["packages"]["keras"], forced["packages"]["tensorflow"]) == ("3.0.4", "2.15.0")
    assert forced["notes"] == ["keras==3.0.4 overrides another package's bound"]
    assert nightly["packages"]["keras"] == nightly["packages"]["keras-nightly"] == "3.9.0.dev1"
    assert frozen["packages"] == {"tensorflow": "2.17.0", "widget": "1.0.0"}
    assert [cell["reason"] for cell in refused] == [
        "keras and keras-nightly would overwrite each other: pin the one that you want",
        "widget has no release 1.2.5. Nearest: 1.2.0, 1.3.0.",
        "the index has no package named 'nunpy'. Did you mean 'numpy'?",
    ]
    assert not list(project.cache.glob("envs/*/venv"))
    (as_of,) = run(project, "keras==3.6.0", flags=["--list", "--as-of", "2024-12-01"])
    assert (as_of["as_of"], as_of["packages"]["tensorflow"]) == ("2024-12-01", "2.18.0")


def test_a_written_lock_gives_the_same_environment_with_a_local_build_from_find_links(project):
    name, data = build_wheel("widget", "1.5.0+cpu", {"widget/__init__.py": ""})
    links = {"PIP_FIND_LINKS": project.write(f"wheels/{name}", data).parent}
    (first,) = run(project, "widget==1.5.0 packaging==24.1", env=links)
    assert (first["verdict"], first["packages"]["widget"]) == ("clean", "1.5.0+cpu")
    (lock,) = project.path.glob("reports/locks/*.txt")
    shutil.copy(lock, project.path / "mine.txt")
    built = {p: p.stat().st_mtime_ns for p in project.cache.glob("envs/*/lock.txt")}
    (again,) = project.run("hello.py", "--env", "mine.txt", "--out", "other", env=links)
    assert (again["verdict"], again["packages"]) == ("clean", first["packages"])
    assert {p: p.stat().st_mtime_ns for p in project.cache.glob("envs/*/lock.txt")} == built
    assert len(built) == 1


def test_an_unbuildable_environment_costs_its_own_cells_and_credentials_stay_hidden(project, index):
    index.credentials = ("someone", "hunter2secret")
    index.publish("huge", "1.0", files={"huge/blob": bytes(25_000_000)})
    index.publish("torn", "1.0", files={"torn-1.0.data/nowhere/file": ""})
    project.write("hello.py", "import os; print(dict(os.environ))")
    command = ["run", "hello.py", "--env", "huge==1.0", "--env", "torn==1.0", "--python", HERE]
    login = {"UV_DEFAULT_INDEX": None, "PIP_INDEX_URL": index.url_with_credentials}
    done = project.cli(*command, "--strict", env=login)
    assert done.returncode == 3
    assert done.stderr.index("Downloading up to 25") < done.stderr.index("[1/2]")
    good, bad = project.run(*command[1:], env=login)
    assert good["verdict"] == "clean", good["reason"]
    assert bad["verdict"] == "unavailable"
    assert "torn" in bad["reason"]
    assert "\n" not in bad["reason"]
    index.credentials = ("someone", "changed")
    refused = project.cli("run", "hello.py", "--env", "widget==1.0.0", env=login)
    assert "401" in refused.stdout
    assert "hunter2" not in done.stdout + done.stderr + refused.stdout + refused.stderr
    files = [p for top in (project.path, project.cache) for p in top.rglob("*") if p.is_file()]
    assert [p for p in files if not p.is_symlink() and b"hunter2" in p.read_bytes()] == []


def test_an_index_that_is_down_is_no_result_and_is_not_needed_twice(project, index):
    index.down = True
    (cell,) = run(project, "widget==1.0.0")
    assert (cell["verdict"], cell["stdout"]) == ("unavailable", None)
    assert cell["reason"] == "the package index answered 503 when asked for widget"
    index.down = False
    assert run(project, "widget==1.0.0")[0]["verdict"] == "clean"
    index.down = "closed"
    index.requests.clear()
    assert run(project, "widget==1.0.0", flags=["--rerun"])[0]["verdict"] == "clean"
    assert index.requests == []


def test_a_lost_environment_is_built_again_from_cached_wheels_without_the_index(project, index):
    run(project, "widget==1.0.0")
    shutil.rmtree(project.cache / "envs")
    index.requests.clear()
    assert run(project, "widget==1.0.0", flags=["--rerun"])[0]["verdict"] == "clean"
    assert index.requests == []


def test_files_of_any_format_are_columns_and_what_they_leave_out_is_told(project):
    project.write("hello.py", "import widget")
    project.write("old/env.txt", "-e /home/me/mine\nwidget==1.0.0\n")
    project.write("new/env.txt", "_libgcc_mutex=0.1=main\nwidget=1.2.0=pypi_0\n")
    flags = ("--env", "old/env.txt", "--env", "new/env.txt", "--python", HERE, "--json")
    done = project.cli("run", "hello.py", *flags)
    old, new = json.loads(done.stdout)["cells"]
    assert (old["verdict"], old["packages"]) == ("clean", {"widget": "1.0.0"})
    assert (new["verdict"], new["packages"]) == ("clean", {"widget": "1.2.0"})
    assert old["notes"] == ["left out (local, or from a URL): mine"]
    assert done.stderr.count(f"old-env+py{HERE}: {old['notes'][0]}.") == 1
    assert new["notes"][0] in (project.path / "reports/index.html").read_text()
