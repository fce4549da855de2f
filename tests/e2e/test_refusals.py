"""What cannot work is refused before any download, and nothing is dropped without a word."""

import json
import subprocess
import sys
import sysconfig

import pytest
from support.cells import with_header
from support.needs import needs

USES_WIDGET = "import widget\nwidget.work()\n"
SETS_TORCH = 'import os\nos.environ["KERAS_BACKEND"] = "torch"\nimport keras\n'


def refusal(project, *words):
    done = project.cli(*words)
    assert done.returncode == 2, done.stderr
    assert not list(project.cache.glob("envs/*"))
    return " ".join(done.stderr.split())


def test_pythonpath_of_a_hidden_checkout_is_refused_and_the_way_that_it_names_works(project):
    needs(sys.platform == "linux", "Linux namespaces")
    project.write("bug.py", USES_WIDGET)
    checkout = project.write("checkout/widget.py", "def work(): print('the checkout')").parent
    words = ("run", "bug.py", "--env", "widget==1.1.0", "--set", f"PYTHONPATH={checkout}")
    assert "--env VENV/bin/python" in refusal(project, *words)
    venv = project.path / "dev"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = sysconfig.get_path("purelib", "venv", {"base": venv})
    project.write(f"{site}/editable.pth", str(checkout))
    [cell] = project.run("bug.py", "--env", "dev/bin/python", "--symptom", "the checkout")
    assert (cell["verdict"], cell["isolation"]) == ("reproduced", "namespaces")


@pytest.mark.parametrize("verb", [("run", "--env", "keras==3.6.0"), ("bisect", "keras>=3.6")])
def test_a_script_that_sets_the_torch_backend_is_refused_on_jax(project, verb):
    project.write("bug.py", SETS_TORCH)
    said = refusal(project, verb[0], "bug.py", *verb[1:], "--backend", "jax")
    assert "sets the torch backend, so it cannot run on jax: pass --backend torch" in said


def test_a_pin_of_the_swept_package_alone_is_refused(project):
    project.write("bug.py", USES_WIDGET)
    said = refusal(project, "run", "bug.py", "--sweep", "widget>=1.4", "--env", "widget==1.1.0")
    assert "--env widget==1.1.0 pins the package whose releases are tried" in said


def test_a_mistyped_variant_in_a_profile_is_refused(project):
    project.write("repros/bug.py", with_header("[tool.repro.variants]\neager = {}", USES_WIDGET))
    profiles = "profiles: {default: {variants: [default, eagre]}}"
    project.write("matrix.yaml", f"environments: {{a: widget}}\n{profiles}")
    assert "no variant is named 'eagre'. Did you mean 'eager'?" in refusal(project, "run")


def test_a_workaround_that_is_clean_where_the_default_fails_holds_with_no_symptom(project):
    variants = """
    [tool.repro.variants]
    skip = { args = "skip", role = "workaround" }
    useless = { args = "useless", role = "workaround" }
    """
    code = "import sys, widget\n'skip' in sys.argv or widget.work()"
    project.write("bug.py", with_header(variants, code))
    done = project.cli("run", "--json", "bug.py", "--env", "widget==1.2.0")
    assert "One workaround holds (skip), one fails." in json.loads(done.stdout)["findings"]["bug"]


def test_in_a_folder_each_script_that_cannot_run_on_the_backend_is_named(project):
    project.write("bugs/any.py", "import keras")
    project.write("bugs/own.py", SETS_TORCH)
    project.write("bugs/tf_only.py", "import tensorflow as tf\ntf.keras")
    done = project.cli("run", "bugs", "--env", "keras==3.6.0", "--backend", "jax", "--list")
    assert "tf_only.py is left out: it applies only to tensorflow." in done.stderr
    assert "cpu  (unavailable: the script sets the torch backend" in done.stdout


def test_a_pin_of_the_swept_package_beside_others_is_named(project):
    project.write("bug.py", USES_WIDGET)
    env = ("--env", "widget==1.1.0 packaging==23.2")
    for words in (("run", "bug.py", "--list", "--sweep"), ("bisect", "bug.py")):
        done = project.cli(*words, "widget>=1.4", *env)
        assert "Each release of widget>=1.4 takes the place of widget==1.1.0" in done.stderr


def test_a_headers_old_pin_is_named_beside_the_newest_release_and_in_the_draft(project):
    header = 'dependencies = ["keras", "tensorflow==2.17.0"]\n[tool.repro]\nsymptom = "the bug"'
    code = "import keras\nassert keras.__version__ == '3.6.0'\nprint('the bug')"
    project.write("bug.py", with_header(header, code))
    envs = ("--env", "keras==3.6.0", "--env", "keras==latest")
    done = project.cli("run", "--json", "--fresh", "bug.py", *envs)
    both = "--env 'keras==latest tensorflow==latest'"
    assert "pins tensorflow==2.17.0 in its header" in done.stderr
    assert both in done.stderr
    finding = json.loads(done.stdout)["findings"]["bug"]
    assert "The header's pin kept TensorFlow 2.17.0 beside Keras 3.8.0." in finding
    draft = project.cli("draft", "bug.py")
    assert "run with `tensorflow==2.17.0`, fails in another way" in draft.stdout
    assert both in draft.stderr


def test_an_editable_install_that_works_through_an_import_hook_is_seen(project):
    project.write("bug.py", "import gizmo")
    package = project.write("checkout/gizmo/__init__.py", "print('the checkout')").parent
    venv = project.path / "dev"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = sysconfig.get_path("purelib", "venv", {"base": venv})
    hook = f"""
        import importlib.util, sys
        MAPPING = {{"gizmo": "{package}"}}
        class Finder:
            def find_spec(name, *_):
                if name in MAPPING:
                    file = MAPPING[name] + "/__init__.py"
                    return importlib.util.spec_from_file_location(name, file)
        sys.meta_path.append(Finder)
    """
    project.write(f"{site}/__editable___gizmo_finder.py", hook)
    project.write(f"{site}/gizmo.pth", "import __editable___gizmo_finder")
    words = ("bug.py", "--env", "dev/bin/python", "--symptom", "the checkout")
    assert project.run(*words)[0]["verdict"] == "reproduced"
    project.write("checkout/gizmo/__init__.py", "print('mended')")
    assert project.run(*words)[0]["verdict"] == "clean"
