import json

from support.standins import module


def change_in(project, script, *args):
    project.write("bug.py", script)
    done = project.cli("bisect", "bug.py", *args, "--symptom", "BUG", "--json")
    assert done.returncode == 0, done.stderr
    [change] = json.loads(done.stdout)["changes"]
    return change


def test_keras_is_not_blamed_for_a_change_in_jax(project, index):
    index.publish("keras", "3.9.0", "2025-03-01", module("keras", "3.9.0", "import jax"))
    index.publish("keras", "3.10.0", "2025-05-01", module("keras", "3.10.0", "import jax"))
    in_step = "import jaxlib\nassert jaxlib.__version__ == __version__"
    for version, day in {"0.5.0": "2025-02-01", "0.6.0": "2025-04-01"}.items():
        index.publish("jaxlib", version, day)
        index.publish("jax", version, day, module("jax", version, in_step), [f"jaxlib=={version}"])
    script = "import keras, jax\nassert jax.__version__ < '0.6', 'BUG'"
    change = change_in(project, script, "keras>=3.9", "--backend", "jax")
    assert change["blame"] == ["jax"]
    assert change["explanation"] == "JAX 0.5.0 → 0.6.0 (with jaxlib); Keras makes no difference"


def test_a_new_dependency_comes_along_and_is_not_blamed(project, index):
    index.publish("gadget", "1.0", "2024-01-20", requires=["widget"])
    files = module("gadget", "2.0", "import extra\nprint('BUG')")
    index.publish("gadget", "2.0", "2024-02-20", files, ["widget", "extra"])
    index.publish("extra", "1.0")
    change = change_in(project, "import gadget", "gadget>=1")
    assert change["blame"] == ["gadget"]
    assert change["explanation"] == "gadget 1.0 → 2.0; extra and widget make no difference"


def test_a_new_dependency_is_blamed_when_it_is_the_cause(project, index):
    index.publish("gadget", "1.0", "2024-01-20")
    index.publish("gadget", "2.0", "2024-02-20", module("gadget", "2.0", "import extra"), ["extra"])
    index.publish("extra", "1.0")
    script = "import gadget, importlib.util\nassert not importlib.util.find_spec('extra'), 'BUG'"
    change = change_in(project, script, "gadget>=1")
    assert change["blame"] == ["extra"]
    assert change["explanation"] == "adding extra 1.0; gadget could not be tested without that"
