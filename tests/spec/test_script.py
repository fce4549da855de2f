import shutil
from pathlib import Path

import pytest
from support.cells import make_repro
from support.stored import BUG, StoredRun

from harness.errors import InputError
from harness.report.write import write_report
from harness.spec import script
from harness.spec.matrix import bundled_matrix, load_matrix
from harness.spec.script import load_repro

RELEASED_OUTPUT = Path(__file__).parents[1] / "fixtures" / "d220882" / "reports"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_every_bundled_repro_loads_and_stands_alone():
    repros = [load_repro(path) for path in load_matrix(bundled_matrix()).scripts().values()]
    assert len(repros) >= 6
    for repro in repros:
        assert repro.variants["default"].symptom
        assert repro.claims
        assert repro.upstream
        assert list(repro.files) == [repro.filename]


def test_a_script_without_a_header_needs_what_it_imports(tmp_path):
    write(
        tmp_path, {"bug.py": "import os, mystery\nimport tensorflow as tf\nfrom PIL import Image"}
    )
    repro = load_repro(tmp_path / "bug.py")
    assert repro.dependencies == ("tensorflow", "pillow")
    assert repro.unknown_imports == ("mystery",)
    assert repro.backends == ("tensorflow",)
    assert list(repro.variants) == ["default"]


def test_a_backend_that_the_script_sets_is_noticed(tmp_path):
    repro = make_repro(tmp_path, code='import os\nos.environ["KERAS_BACKEND"] = "jax"\n')
    assert repro.own_backend == "jax"


def test_files_that_are_imported_named_or_declared_come_along(tmp_path):
    wanted = {"helper.py": "import pkg, h5py", "pkg/__init__.py": "", "pkg/deep/a.py": ""}
    wanted |= {"data.csv": "", "model.h5": "", "shards/1.bin": ""}
    write(tmp_path, wanted | {"other.py": "", "keras/notes.py": ""})
    table = 'files = "shards/*.bin"\nargs = "--model=model.h5"'
    repro = make_repro(tmp_path, table, 'import helper, keras\nopen("data.csv")\n')
    assert set(repro.files) == {"bug.py", *wanted}
    assert repro.dependencies == ("keras", "h5py")


def test_a_string_cannot_fetch_hidden_linked_or_outside_files(tmp_path):
    write(tmp_path, {"outside.txt": "", "work/.env": "", "work/data/.token": ""})
    (tmp_path / "work" / "link.txt").symlink_to(tmp_path / "outside.txt")
    names = [".env", "data", "link.txt", "../outside.txt", str(tmp_path / "outside.txt"), ".", "\0"]
    assert list(make_repro(tmp_path / "work", code=repr(names)).files) == ["bug.py"]


@pytest.mark.parametrize(("pattern", "cause"), [("../x", "must lie below"), ("*.h5", "nothing")])
def test_declared_files_must_be_beside_the_script(tmp_path, pattern, cause):
    with pytest.raises(InputError, match=cause):
        make_repro(tmp_path, f'files = "{pattern}"')


def test_neighbours_have_a_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(script, "MAX_NEIGHBOUR_BYTES", 10)
    write(tmp_path, {"big.bin": "x" * 11})
    with pytest.raises(InputError, match=r"with big\.bin, its files pass the limit"):
        make_repro(tmp_path, code='open("big.bin")')


def test_the_digest_follows_code_and_neighbours_but_not_the_header(tmp_path):
    write(tmp_path, {"helper.py": "a = 1"})
    first = make_repro(tmp_path, 'symptom = "a"', "import helper").digest
    assert make_repro(tmp_path, 'symptom = "b"\ntitle = "t"', "import helper").digest == first
    assert make_repro(tmp_path, code="import helper; 1").digest != first
    write(tmp_path, {"helper.py": "a = 2"})
    assert make_repro(tmp_path, code="import helper").digest != first


@pytest.mark.parametrize(
    ("out", "table", "code"),
    [
        ("reports", "", '"reports"'),
        ("reports", "", '"reports/runs", "reports/changes.md"'),
        ("data/deep/results", "", '"data"'),
        ("drafts", "", '"drafts"'),
        ("reports", 'args = "--logs=reports"', "pass"),
        ("reports", 'files = "**/*"', "pass"),
        ("reports", "", "import reports"),
        (".", "", '"runs", "locks", "history", "drafts", "changes.md"'),
    ],
)
def test_an_output_folder_stays_behind_but_the_users_files_in_it_come(tmp_path, out, table, code):
    own = ["runs/first/manifest.json", "runs/events.log", "drafts/essay.md", "history/fit-1.json"]
    write(tmp_path / out, dict.fromkeys([*own, "locks/doors.txt", "model.py"], ""))
    before = make_repro(tmp_path, table, code)
    assert any(name.endswith("runs/events.log") for name in before.files)
    shutil.copytree(RELEASED_OUTPUT, tmp_path / out, dirs_exist_ok=True)
    after = make_repro(tmp_path, table, code)
    assert list(after.files) == list(before.files)
    assert after.digest == before.digest


def test_the_digest_is_the_same_before_during_and_after_the_first_run(tmp_path):
    def digest():
        return make_repro(tmp_path, code='"out"', name="names_it.py").digest

    before = digest()
    (tmp_path / "out" / "runs").mkdir(parents=True)
    assert digest() == before
    run = StoredRun(tmp_path).add("3.6.0", BUG)
    assert digest() == before
    write_report(run.results(), run.out)
    assert digest() == before
    assert make_repro(tmp_path, code='"out"').left_behind == ""


def test_a_folder_that_merely_looks_like_output_comes_along(tmp_path):
    names = ["reports/index.html", "reports/metrics.csv", "reports/runs/a/manifest-1.json"]
    write(tmp_path, dict.fromkeys(names, ""))
    assert list(make_repro(tmp_path, code='"reports"').files) == ["bug.py", *names]


def test_a_script_is_decoded_as_python_decodes_it(tmp_path):
    path = tmp_path / "bug.py"
    path.write_bytes(b"# coding: latin-1\n'caf\xe9'")
    assert "café" in load_repro(path).source
    path.write_bytes(b"\n\n'caf\xe9'")
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_repro(path)


def test_an_empty_script_is_refused_since_it_would_read_as_clean(tmp_path):
    write(tmp_path, {"bug.py": "\n"})
    with pytest.raises(InputError, match="there is no code"):
        load_repro(tmp_path / "bug.py")
