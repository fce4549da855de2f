"""Which of a project's files its cells get."""

import subprocess

import pytest

from harness.errors import InputError
from harness.spec.neighbours.exclusions import Reason
from harness.spec.tree import read_tree, reading

KEY = "-----BEGIN RSA PRIVATE KEY-----"


def under_git(root):
    subprocess.run(["git", "init", "-q", root], check=True)
    return root


def test_what_tests_may_need_comes_along_and_secrets_and_litter_do_not(folder):
    needed = [
        *("shop/token.py", "shop/secrets.py", "shop/credentials/__init__.py", ".coveragerc"),
        *("tests/.hidden/data.bin", "tests/data/server.key", "tests/data/sample.log"),
        "build/__init__.py",
    ]
    litter = [".git/HEAD", "train.log", "dist/shop.whl", "shop.egg-info/PKG-INFO", ".coverage"]
    litter += ["shop/__pycache__/a.pyc", "shop/.a.py.swp", ".venv/pyvenv.cfg", "logs/run.log"]
    secrets = {".env": "", "secrets/db.txt": "", "deploy.txt": KEY}
    root = folder(dict.fromkeys(needed + litter, "") | secrets | {"tests/data/ca.txt": KEY})
    (root / "output").mkdir()
    tree = read_tree(root)
    assert set(tree.files) == {*needed, "tests/data/ca.txt", "logs/", "output/"}
    assert tree.left_behind == dict.fromkeys([".env", "secrets", "deploy.txt"], Reason.SECRET)


def test_what_git_ignores_comes_if_the_code_may_lead_to_it(folder):
    code = {"a.py": "load('models/w.h5'); glob('*.npy')", ".gitignore": "models/\n*.npy\nscratch*"}
    root = under_git(folder(code | {"models/w.h5": "", "x.npy": "", "scratch.csv": "1"}))
    tree = read_tree(root)
    assert set(tree.files) == {*code, "models/w.h5", "x.npy"}
    assert tree.left_behind == {"scratch.csv": Reason.IGNORED}
    assert read_tree(folder({"scratch.csv": "2", "train.log": "3"})).digest == tree.digest
    assert read_tree(folder({"models/w.h5": "retrained"})).digest != tree.digest


def test_a_project_that_an_outer_repository_ignores_comes_whole(folder):
    root = folder({"../.gitignore": "shop/", "a.py": "", "table.csv": ""})
    under_git(root.parent)
    assert set(read_tree(root).files) == {"a.py", "table.csv"}


def test_past_the_limit_ignored_data_stays_and_other_data_is_refused_with_a_way_on(
    folder, monkeypatch
):
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    root = folder({"a.py": "'data', 'models'", "data/raw/big": "x" * 2000, "models/w": "x"})
    with pytest.raises(InputError, match=r"mostly in data/raw\. List .*\.repro-matrix-ignore"):
        read_tree(root)
    tree = read_tree(under_git(folder({".gitignore": "data\nmodels"})))
    assert "models/w" in tree.files
    assert tree.left_behind == {"data": Reason.TOO_LARGE}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_ignore_file_leaves_and_brings(folder, encoding):
    rules = "data/raw/\r\n# a comment\r\n\r\n*.tmp\r\n!keep.tmp\r\n!tokens.json\r\n!shared\r\n"
    names = ["data/raw/a", "data/b", "x/a.tmp", "x/keep.tmp", "tokens.json", "../elsewhere/c"]
    root = folder(dict.fromkeys(names, "") | {".repro-matrix-ignore": rules.encode(encoding)})
    for link in ("shared", "other"):
        (root / link).symlink_to(root.parent / "elsewhere")
    (root / "x" / "loop").symlink_to(root)
    tree = read_tree(root)
    assert set(tree.files) == {
        ".repro-matrix-ignore",
        "data/b",
        "x/keep.tmp",
        "tokens.json",
        "shared/c",
    }
    assert tree.left_behind == {"other": Reason.LINK}


def test_a_file_is_brought_out_of_a_folder_that_stays(folder):
    rules = {".repro-matrix-ignore": "data/\n!data/small/*.csv\n!mlruns/0/model\n!../*/secret"}
    brought = ["data/small/a.csv", "mlruns/0/model/w.h5"]
    root = folder(dict.fromkeys([*brought, "data/big", "mlruns/1/w", "../x/secret"], "") | rules)
    assert set(read_tree(root).files) == {*brought, *rules}


def test_what_looks_like_output_comes_if_committed_and_is_named_if_the_code_names_it(folder):
    committed = {"a.py": "load('mlruns/0/w'); m.build()", "data/sample.log": "", "dist/a.js": ""}
    root = under_git(folder(committed))
    subprocess.run(["git", "add", "."], cwd=root, check=True)
    tree = read_tree(folder({"mlruns/0/w": "", "build/lib/a.py": "", "train.log": ""}))
    assert set(tree.files) == set(committed)
    assert tree.left_behind == {"mlruns": Reason.OUTPUT}


@pytest.mark.parametrize("ignored", ["", "out/"])
def test_our_output_changes_nothing_and_its_folder_stays_for_code_that_names_it(folder, ignored):
    root = under_git(folder({"a.py": "", ".gitignore": ignored}))
    before = read_tree(root)
    output = ["out/nightly/index.html", "out/nightly/runs/1/manifest-0123abcd.json"]
    after = read_tree(folder(dict.fromkeys(output, "")))
    assert (after.digest, after.left_behind) == (before.digest, {})
    assert "out/" in read_tree(folder({"a.py": "save('out/plot.png')"})).files
