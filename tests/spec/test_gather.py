import os
import textwrap

import pytest
from support.cells import make_repro

from harness.errors import InputError
from harness.files import digest
from harness.spec import script
from harness.spec.neighbours import bundle, folder
from harness.spec.script import load_repro

IMPORTS = "import glob, importlib, os, subprocess, sys\nfrom pathlib import Path\n"
# Beside every script. Nothing asks for them, so they must never come.
BYSTANDERS = ["notes.md", "other.py", "private/letter.doc"]
OTHER_REPRO = "# /// script\n# ///\nimport torch\n"


def write(root, files):
    for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def load(root, code, files=(), table=""):
    write(root, files)
    return make_repro(root, table, IMPORTS + textwrap.dedent(code))


def beside(repro):
    return sorted(set(repro.files) - {repro.filename})


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ('glob.glob("data/*.txt")', ["data/a.txt", "data/b.txt"]),
        ('glob.glob("**/*.npy", recursive=True)', ["a.npy", "deep/er/b.npy"]),
        ('for p in Path().glob("*.jpg"): p.with_suffix(".xml").read_text()', ["a.jpg", "a.xml"]),
        ('glob.glob("*.csv")', ["a.csv"]),
        ('Path(__file__).parent.rglob("*.csv")', ["deep/a.csv"]),
        ('tf.data.Dataset.list_files("shard-*.tfrecord")', ["shard-1.tfrecord"]),
        ('os.listdir(os.path.dirname(__file__) + "/data")', ["data/a"]),
        ('for n in range(2): open(f"part_{n}.bin")', ["part_0.bin", "part_1.bin"]),
        ('name = "a"\nopen(f"{name}.md")', ["a.md"]),
        ('HERE = Path(__file__).resolve().parent\nnp.load(f"{HERE}/w.npy")', ["w.npy"]),
        ('open("in_%d.txt" % 1), open("x{}.txt".format(2))', ["in_1.txt", "x2.txt"]),
        ('open("da" + "ta.txt"), open("".join(["a", ".txt"]))', ["a.txt", "data.txt"]),
        ('Path(__file__).with_suffix(".json").exists()', ["bug.json"]),
        ('os.path.exists(__file__.replace(".py", ".bin"))', ["bug.bin"]),
        ('def read(stem): return open(stem + ".md")\nread("a")', ["a.md"]),
        ('p = "a"\np += ".md"\nopen(p)', ["a.md"]),
        ('importlib.import_module("helper")', ["helper.py"]),
        ('importlib.import_module(f"plugin_{sys.argv[1]}")', ["plugin_a.py"]),
        ('__import__("pkg.sub")', ["pkg/__init__.py", "pkg/sub.py"]),
        ("import code", ["code.py"]),
        ('model.load_weights("w/cp")', ["w/cp.data-00000-of-00001", "w/cp.index"]),
        ('saver.restore(session, "m.ckpt")', ["m.ckpt.index", "m.ckpt.meta"]),
        ("import fast", ["fast.cpython-311-x86_64-linux-gnu.so"]),
        ('os.system("python child.py --fast")', {"child.py": "import deep", "deep.py": ""}),
        ('subprocess.run([sys.executable, "-m", "child"])', ["child.py"]),
        ('subprocess.run([sys.executable, "-c", "import child"])', ["child.py"]),
        ('os.system("python t/child.py")', {"t/child.py": "import deep", "t/deep.py": ""}),
        ('os.system("./run.sh")', {"run.sh": '# other.py\n"$(dirname $0)/b.sh"', "b.sh": ""}),
        ('open("list.txt")', {"list.txt": "img/a.png 1\nprivate", "img/a.png": ""}),
        ('open("c.json")', {"c.json": '{"folder": "img"}', "img/a.png": ""}),
        ("import pytest", ["conftest.py", "pytest.ini"]),
        ('pytest.main(["-q"])', ["b_test.py", "t/test_a.py"]),
        ('pytest.main(["test_a.py::test_it"])', ["test_a.py"]),
        ('type A = int\nimport h\nif open(f"d/{x["k"]}.txt"):\n  pass', ["d/a.txt", "h.py"]),
        ("def f[T](): ...\nfrom h import (\n  a,\n)\ng(\n  'a.txt',\n)", ["a.txt", "h.py"]),
    ],
)
def test_what_a_script_reaches_for_comes_along_and_nothing_else(tmp_path, code, files):
    write(tmp_path, BYSTANDERS)
    assert beside(load(tmp_path, code, files)) == sorted(files)


@pytest.mark.parametrize(
    "code",
    [
        'print(f"{a}.{b}", f"{a}/{b}", f"{name}.md", "*", ".".join(parts), text.split("."))',
        'version = f"{a}.{b}"\nline = "*" * 3 + f"{a}/{b}"',
        'model.save(f"{name}.md"), open(f"{name}.py", "w")',
        "sys.path.insert(0, os.path.dirname(__file__))\nos.chdir(Path(__file__).parent)",
        'Path(get_file()).glob("*/*.doc"), os.listdir(tempfile.mkdtemp()), os.listdir("/")',
        'pattern = re.compile(".*"), eval("2 * 3"), os.system("echo *")',
        "os.listdir(os.path.dirname(keras.__file__))",
        "x = " + " + ".join(["a"] * 400),
        "a = b + b\nb = a + a + 'x'\nopen(a)",
    ],
    ids=lambda code: code[:30],
)
def test_a_script_that_needs_nothing_keeps_the_digest_of_its_code_alone(tmp_path, code):
    repro = load(tmp_path, code, BYSTANDERS)
    assert repro.digest == digest(["bug.py", IMPORTS + code, {}])


@pytest.mark.parametrize(
    "code",
    ["os.listdir()", 'os.walk(".")', "Path(__file__).parent.iterdir()", 'glob.glob("*")'],
)
def test_a_listing_takes_the_folder_but_no_environment_secret_or_other_repro(tmp_path, code):
    wanted = {"a.txt": "", "deep/tokens.txt": "", "tokenizer.json": "", "tool.py": "import jax"}
    barred = ["py/pyvenv.cfg", "py/lib/x.py", "deep/c/conda-meta/history", ".git/config", ".env"]
    barred += ["__pycache__/a.pyc", "id_rsa", "deep/credentials.json", "hf_token.txt", "tls.pem"]
    write(tmp_path, barred)
    write(tmp_path, {"sibling.py": OTHER_REPRO, "x.txt": "-----BEGIN RSA PRIVATE KEY-----"})
    repro = load(tmp_path, code, wanted)
    assert beside(repro) == sorted(wanted)
    assert repro.dependencies == ()
    for words in (".env", "(may hold a secret)", "py (a virtual", "sibling.py (another repro)"):
        assert words in repro.left_behind
    assert ".git" not in repro.left_behind
    write(tmp_path, {"sibling.py": OTHER_REPRO + "edited"})
    assert load(tmp_path, code).digest == repro.digest


@pytest.mark.parametrize(
    ("code", "name", "reason"),
    [
        ('open("kaggle.json")', "kaggle.json", "may hold a secret"),
        ("import credentials", "credentials.py", "may hold a secret"),
        ('open("env/lib/a.txt")', "env/lib/a.txt", "a virtual environment"),
        ('glob.glob("env/lib/*.txt")', "env", "a virtual environment"),
        ('open(".seen")', ".seen", "hidden"),
        ('glob.glob("linked/*.txt")', "linked", "a link that leads out of its folder"),
        ('open("alias.txt")', "alias.txt", "may hold a secret"),
        ('os.path.exists("../shared/a.txt")', "../shared/a.txt", "outside its folder"),
        ('glob.glob("shared/*.txt")', "shared/*.txt", "outside its folder"),
        ('sys.path.insert(0, "../shared")', "../shared", "outside its folder"),
        ("sys.path.append(str(Path(__file__).parents[1]))", "..", "outside its folder"),
        ('os.chdir("../shared")', "../shared", "outside its folder"),
    ],
)
def test_what_a_script_reaches_for_and_may_not_have_is_named(
    tmp_path, monkeypatch, code, name, reason
):
    root = tmp_path / "work"
    monkeypatch.chdir(tmp_path)
    write(tmp_path, ["shared/a.txt"])
    write(root, ["kaggle.json", "credentials.py", "env/pyvenv.cfg", "env/lib/a.txt", ".seen"])
    (root / "linked").symlink_to(tmp_path / "shared")
    (root / "alias.txt").symlink_to("kaggle.json")
    repro = load(root, code)
    assert (beside(repro), repro.left_behind) == ([], f"{name} ({reason})")


def test_links_within_the_folder_are_followed_and_loops_and_pipes_are_not(tmp_path):
    write(tmp_path, ["v2/a.txt"])
    (tmp_path / "data").symlink_to("v2")
    (tmp_path / "v2" / "up").symlink_to("..")
    (tmp_path / "v2" / "self").symlink_to("self")
    os.mkfifo(tmp_path / "v2" / "pipe.py")
    assert beside(load(tmp_path, '"data"')) == ["data/a.txt"]
    assert beside(load(tmp_path, "os.listdir()")) == ["data/a.txt", "v2/a.txt"]


def test_a_path_that_cannot_be_worked_out_names_what_lies_unused(tmp_path):
    write(tmp_path, {"a.txt": "", "sibling.py": OTHER_REPRO})
    unsure = load(tmp_path, 'open("txt.a"[::-1])')
    assert unsure.left_behind.startswith("a.txt (not named in its code")
    assert load(tmp_path, 'for p in glob.glob("d/*"): open(p)', ["d/a"]).left_behind == ""
    assert load(tmp_path, 'open("missing.txt")').left_behind == ""
    assert load(tmp_path, 'open("txt.a"[::-1])', table='files = ["a.txt", "d"]').left_behind == ""


def test_in_the_home_folder_only_what_is_named_or_globbed_by_type_comes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    code = 'os.listdir("."), glob.glob("*.csv"), glob.glob("**/*.doc"), open(f"{x}.md")'
    repro = load(tmp_path, code, [*BYSTANDERS, "a.csv"])
    assert beside(repro) == ["a.csv"]
    assert repro.left_behind.startswith("*.md, **/*.doc and the files that it lists (its folder")


def test_past_a_limit_a_pattern_leaves_files_behind_and_says_so(tmp_path, monkeypatch):
    write(tmp_path, {"a.bin": "x" * 4, "b.bin": "x" * 40} | {f"many/{n}.x": "" for n in range(9)})
    monkeypatch.setattr(script, "MAX_NEIGHBOUR_BYTES", 10)
    monkeypatch.setattr(bundle, "MAX_FILES_IF_BROAD", 5)
    repro = load(tmp_path, "os.listdir()")
    assert beside(repro) == ["a.bin"]
    assert repro.left_behind == "b.bin (past the size limit); many/ (too many files)"
    monkeypatch.setattr(folder, "MAX_SEARCHED", 8)
    assert load(tmp_path, 'glob.glob("*/*.x")').left_behind == "*/*.x (too many files)"


def test_the_headers_variables_and_steps_name_files_but_not_what_one_step_hands_on(tmp_path):
    table = 'env.PYTHONPATH = "lib:."\nsteps = { write = ["in.csv", "m.h5"], read = "--from=m.h5" }'
    repro = load(tmp_path, "import helper", ["lib/helper.py", "in.csv", "m.h5"], table)
    assert (beside(repro), repro.unknown_imports) == (["in.csv", "lib/helper.py"], ())


def test_a_folder_that_the_script_writes_into_is_there(tmp_path):
    (tmp_path / "empty").mkdir()
    write(tmp_path, ["plots/old.png"])
    code = 'open("plots/new.png", "w"), os.path.isdir("empty")'
    assert beside(load(tmp_path, code)) == ["empty/", "plots/"]
    assert beside(load(tmp_path, 'os.makedirs("empty")')) == []


@pytest.mark.parametrize(
    ("code", "counts"),
    [('os.system("./a.sh")', True), ('subprocess.run(["sh", "a.sh"])', False)],
)
def test_the_executable_bit_is_in_the_digest_only_where_it_matters(tmp_path, code, counts):
    before = load(tmp_path, code, ["a.sh"]).digest
    (tmp_path / "a.sh").chmod(0o755)
    assert (load(tmp_path, code).digest != before) == counts


def test_declaring_a_secret_is_refused_with_the_cause(tmp_path):
    with pytest.raises(InputError, match=r"a\.pem stays behind \(may hold a secret\)"):
        load(tmp_path, "", ["a.pem"], 'files = "*.pem"')


def test_a_script_in_newer_syntax_still_needs_what_it_imports(tmp_path):
    write(tmp_path, {"bug.py": '"""\nimport torch\n"""\nimport keras\ntype A[T] = list[T]\n'})
    assert load_repro(tmp_path / "bug.py").dependencies == ("keras",)


def test_a_package_that_is_linked_from_a_checkout_comes_along(tmp_path):
    write(tmp_path, ["checkout/keras/__init__.py", "checkout/keras/a/b.py", "checkout/keras/.env"])
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "keras").symlink_to("../checkout/keras")
    repro = load(tmp_path / "work", "import keras")
    assert (beside(repro), repro.dependencies) == (["keras/__init__.py", "keras/a/b.py"], ())


def test_settings_of_pytest_in_a_projects_file_are_named(tmp_path):
    files = {"pyproject.toml": "[tool.pytest.ini_options]", "setup.cfg": "", "test_other.py": ""}
    repro = load(tmp_path, "import pytest\npytest.main([__file__])", files)
    assert beside(repro) == []
    assert repro.left_behind.startswith("pyproject.toml (settings of pytest")


def test_a_listing_takes_no_backup_of_a_secret_and_no_notebook_with_a_token(tmp_path):
    files = dict.fromkeys(["prod.env.bak", "tls.key~", "notes.txt.bak"], "")
    files |= {"env.sh": "export KEY=sk-" + "a" * 48, "a.ipynb": " " * 30_000 + "hf_" + "a" * 34}
    assert beside(load(tmp_path, "os.listdir()", files)) == ["notes.txt.bak"]


def test_a_declared_pattern_that_is_malformed_is_refused(tmp_path):
    with pytest.raises(InputError, match="must stand alone"):
        load(tmp_path, "", ["a.npy"], 'files = "**.npy"')


def test_a_word_in_settings_does_not_install_what_a_folder_of_that_name_imports(tmp_path):
    files = {"c.yaml": "mode: examples", "examples/a.py": "import torch"}
    assert load(tmp_path, 'import jax\nopen("c.yaml")', files).backends == ("jax",)
