import pytest
from support.stored import BUG, CLEAN, CRASH, NO_GPU, StoredRun, ran

from harness.report.formats.json import run_json
from harness.spec.environment import Environment


@pytest.fixture
def run(tmp_path):
    return StoredRun(tmp_path)


def found(run):
    return run_json(run.results())["findings"][run.repro.name]


def test_a_range_is_told_in_version_order_with_the_workarounds(run):
    run.add("3.16.0", BUG).add("2.15.0", CRASH).add("3.0.4", BUG).add("3.6.0", BUG)
    for variant, attempt in (("cast", BUG), ("ops", CLEAN), ("eager", CLEAN)):
        run.add("3.6.0", attempt, variant=variant)
    assert found(run) == (
        "Reproduces on every Keras tried from 3.0.4 to 3.16.0; 2.15.0 fails differently. "
        "Two workarounds hold where tried (ops, eager), one fails. "
        "Not tried: GPU; Keras 3.1 to 3.5 and 3.7 to 3.15."
    )


def test_a_range_never_spans_a_release_with_another_outcome(run):
    run.add("3.1.0", BUG).add("3.2.0", BUG).add("3.3.0", NO_GPU).add("3.4.0", BUG)
    run.add("3.5.0", BUG, CLEAN).add("3.6.0", CLEAN)
    assert found(run) == (
        "Reproduces on Keras 3.1.0, 3.2.0 and 3.4.0; reproduces in some attempts on 3.5.0; "
        "not seen on 3.6.0; could not be tried on 3.3.0. Not tried: GPU."
    )


def test_what_was_not_seen_is_listed_with_any_and_or(run):
    for minor in (1, 2, 3, 5):
        run.add(f"3.{minor}.0", CLEAN)
    assert found(run.add("3.4.0", NO_GPU)).startswith(
        "Not seen on any Keras tried from 3.1.0 to 3.3.0 or 3.5.0; "
    )


def test_a_failure_is_no_evidence(run):
    run.add("3.6.0", CRASH)
    assert found(run) == (
        "No evidence from Keras 3.6.0, where it fails for another reason. Not tried: GPU."
    )


def test_backends_and_devices_are_told_apart(run):
    run.add("3.6.0", CLEAN).add("3.6.0", CLEAN, backend="jax").add("3.6.0", BUG, device="gpu")
    assert found(run) == (
        "On tensorflow and jax, not seen on Keras 3.6.0. "
        "On tensorflow GPU, reproduces on Keras 3.6.0."
    )


def test_environments_of_one_release_go_by_their_names(run):
    run.add("3.6.0", BUG).add("3.6.0", CLEAN, environment=Environment(name="ours", argument="ours"))
    assert found(run) == "Reproduces on keras-3.6.0; not seen on ours. Not tried: GPU."


def test_another_variant_is_named_where_it_adds_evidence(run):
    run.add("3.6.0", NO_GPU).add("3.6.0", BUG, variant="forced")
    run.add("3.6.0", CLEAN, variant="control")
    assert found(run) == (
        "With forced: reproduces on Keras 3.6.0. "
        "The default variant could not be tried: there is no GPU. Not tried: GPU."
    )


def test_a_variant_that_only_agrees_is_left_out(run):
    run.add("3.6.0", BUG).add("3.6.0", BUG, variant="forced")
    assert found(run) == "Reproduces on Keras 3.6.0. Not tried: GPU."


@pytest.mark.parametrize("default", [[CLEAN], [CRASH], [NO_GPU], [BUG, CLEAN]])
def test_a_workaround_holds_only_beside_a_sure_reproduction(run, default):
    run.add("3.0.4", BUG).add("3.6.0", *default).add("3.6.0", CLEAN, variant="ops")
    assert "One workaround is untested." in found(run)


def test_a_workaround_that_crashes_somewhere_does_not_hold(run):
    run.add("3.0.4", BUG).add("3.6.0", BUG).add("3.6.0", CRASH, variant="cast")
    run.add("3.0.4", CLEAN, variant="ops").add("3.6.0", CRASH, variant="ops")
    assert "One workaround holds only in part, one ends in another failure." in found(run)


def test_without_a_symptom_cells_are_grouped_by_signature(tmp_path):
    run = StoredRun(tmp_path, header="").add("3.1.0", ran(raises="bad 0x1f"))
    run.add("3.2.0", ran(raises="bad 0x2e")).add("3.3.0", CRASH).add("3.4.0", CLEAN)
    assert found(run) == (
        "No symptom is declared. Exits 0 on Keras 3.4.0; "
        'fails on 3.1.0 and 3.2.0 with "ValueError: bad <address>"; '
        'fails on 3.3.0 with "ValueError: something else". Not tried: GPU.'
    )


def latest(**more):
    return Environment(name="latest", argument="latest", requirements=("keras==latest",), **more)


def test_the_newest_is_the_release_that_latest_gave(run):
    for version in ("2.15.0", "3.0.0", "3.0.1"):
        run.add(version, CRASH)
    run.add("3.0.2", BUG).add("3.1.0", BUG).add("3.2.0", BUG, environment=latest())
    assert found(run) == (
        "Reproduces on every Keras tried from 3.0.2 to 3.2.0, the newest; "
        "earlier ones (2.15.0 to 3.0.1) fail differently. Not tried: GPU."
    )


@pytest.mark.parametrize("limit", [{"as_of": "2024-10-01"}, {"python": "3.8"}])
def test_a_latest_that_was_held_back_is_not_the_newest(run, limit):
    assert "newest" not in found(run.add("3.6.0", BUG, environment=latest(**limit)))


def test_a_latest_that_another_cell_has_passed_is_not_the_newest(run):
    assert "newest" not in found(run.add("3.6.0", BUG, environment=latest()).add("3.7.0", CLEAN))


def test_a_run_on_a_gpu_alone_says_that_the_cpu_was_not_tried(run):
    assert found(run.add("3.6.0", BUG, device="gpu")).endswith("Not tried: CPU.")


def test_clean_controls_do_not_pass_for_a_clean_repro(run):
    run.add("3.6.0", "needs a GPU").add("3.6.0", CLEAN, variant="control")
    assert found(run) == (
        "Only controls ran (1 clean), so the bug itself is untested. "
        "The default variant needs a GPU."
    )
