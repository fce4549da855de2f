import json

from hypothesis import given
from hypothesis import strategies as st
from support.standins import module

from harness.bisect.ddmin import Cause, find_cause, smallest

NAMES = list("abcdefghijklmnopqr")
some_names = st.lists(st.sampled_from(NAMES), unique=True, max_size=4)


@given(some_names.filter(bool), some_names)
def test_exactly_the_changes_that_are_needed_together_are_blamed(culprits, likely):
    cause = find_cause(NAMES, lambda made: made >= set(culprits), likely)
    assert cause == Cause(tuple(sorted(culprits)))


@given(st.randoms(use_true_random=False), st.lists(st.sampled_from("abcdef"), unique=True))
def test_whatever_the_swaps_do_the_blame_rests_on_what_was_seen(random, likely):
    seen = {frozenset(): False, frozenset("abcdef"): True}

    def flips(made):
        assert made not in seen
        seen[made] = random.choice([True, False, None])
        return seen[made]

    cause = find_cause("abcdef", flips, likely)
    assert seen[cause.changes] is True
    without_each = {seen[cause.changes - {name}] for name in cause.blamed}
    assert without_each == {False} or (without_each == {None} and not cause.carried)


@given(st.lists(some_names.filter(bool), min_size=1, max_size=3), some_names)
def test_nothing_can_be_left_out_of_the_smallest_set(causes, likely):
    def flips(made):
        return any(made >= set(cause) for cause in causes)

    kept = set(smallest(NAMES, flips, likely))
    assert flips(kept)
    assert not any(flips(kept - {name}) for name in kept)


@given(st.sampled_from(NAMES), st.booleans())
def test_a_lone_culprit_costs_one_swap_if_suspected_and_few_if_not(culprit, suspected):
    asked = []

    def flips(made):
        asked.append(made)
        return culprit in made

    assert find_cause(NAMES, flips, [culprit] * suspected).blamed == (culprit,)
    assert len(asked) <= (1 if suspected else 10)


@given(some_names)
def test_a_change_that_the_culprit_needs_in_order_to_run_is_not_blamed(likely):
    def flips(made):
        return None if "c" in made and "k" not in made else "c" in made

    cause = find_cause(NAMES, flips, likely)
    assert cause.blamed == ("c",)
    assert "k" in cause.carried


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
