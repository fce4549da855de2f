import pytest
from support.cells import with_header
from support.planning import planned, planned_ids, write

from harness.errors import InputError

MATRIX = """
    environments:
      early: {packages: gadget==1.0.0, as-of: 2024-01-15}
      late: {packages: gadget==1.0.0, as-of: 2024-09-15}
      newer-python: {packages: gadget==1.0.0, as-of: 2024-01-15, python: "3.10"}
      other: gadget==1.1.0
    profiles:
      default: {environments: [early, other]}
"""
STEPS = ("--write", "save", "--read", "load")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("matrix.yaml", MATRIX)
    write("bug.py", with_header('dependencies = ["widget"]', "import widget"))
    write("repros/ours.py", with_header('dependencies = ["gadget"]', "import gadget"))


@pytest.mark.parametrize("steps", [(), STEPS], ids=["one step", "two steps"])
@pytest.mark.parametrize(
    "where",
    [
        ("--env", "widget[x]==1.1.0", "--env", "widget[x,y]==1.2.0"),
        ("--env", "widget==1.*", "--env", "widget==1.1.0"),
        ("--sweep", "widget[x]>=1.1"),
        ("--profile", "default", "--as-of", "today"),
    ],
    ids=" ".join,
)
def test_each_listed_id_selects_its_cell_as_it_was_listed(where, steps):
    listed = planned("bug.py", *where, *steps)
    assert len(listed) > 1
    for cell in listed:
        found = {one.id: one for one in planned("bug.py", *where, *steps, "--cell", cell.id)}
        assert found[cell.id].environment == cell.environment
        assert found[cell.id].writer == cell.writer
        assert len(found) == 1 or "*" in cell.id


def test_brackets_in_a_pattern_match_extras_and_still_make_a_set():
    both = ("bug.py", "--env", "widget[x]==1.1.0", "--env", "widget==1.2.0")
    assert planned_ids(*both, "--cell", "*/widget[x]-*") == ["bug/default/widget[x]-1.1.0/none/cpu"]
    assert planned_ids(*both, "--cell", "*-1.[23].0/*") == ["bug/default/widget-1.2.0/none/cpu"]


def test_an_id_without_a_writer_selects_a_reader_that_writes_for_itself():
    words = ("bug.py", "--env", "early", "--env", "other", *STEPS)
    reader = "bug/default/other/none/cpu"
    assert planned_ids(*words, "--cell", reader) == [f"{reader}/from:other"]
    assert planned_ids(*words, "--cell", "*other*") == [f"{reader}/from:other"]
    assert planned_ids(*words, "--cell", reader, "--writer", "early") == [f"{reader}/from:early"]


@pytest.mark.parametrize("second", ["late", "newer-python"])
def test_a_sweep_keeps_two_environments_that_differ_only_in_day_or_python(second):
    cells = planned("bug.py", "--sweep", "widget<1.2", "--env", "early", "--env", second)
    assert [cell.environment.name for cell in cells] == [
        "widget-1.0.0+early",
        "widget-1.1.0+early",
        f"widget-1.0.0+{second}",
        f"widget-1.1.0+{second}",
    ]
    first, _, third, _ = (cell.environment for cell in cells)
    assert first.requirements == third.requirements
    assert third.as_of == ("2024-09-15" if second == "late" else "2024-01-15")


def test_a_sweep_beside_one_environment_is_named_for_its_packages():
    assert planned_ids(
        "bug.py", "--sweep", "widget==1.0.0", "--env", "early", "--env", "early"
    ) == ["bug/default/widget-1.0.0+gadget-1.0.0/none/cpu"]


def test_a_script_with_no_suffix_is_not_taken_for_one_of_the_matrix():
    write("mine", with_header('dependencies = ["widget"]', "import widget"))
    assert planned_ids("mine") == ["mine/default/latest/none/cpu"]


@pytest.mark.parametrize("name", ["ours", "repros/ours.py", "repros"])
def test_a_repro_of_the_matrix_runs_on_the_default_profile_however_it_is_named(name):
    assert planned_ids(name) == ["ours/default/early/none/cpu", "ours/default/other/none/cpu"]


def test_environments_replace_the_default_profile_and_add_to_a_named_one():
    def environments(*words):
        return [cell.environment.name for cell in planned("ours", "--env", "late", *words)]

    assert environments() == ["late"]
    assert environments("--profile", "default") == ["late", "early", "other"]


def test_every_script_that_does_not_load_is_named_at_once():
    write("scripts/a.py", "")
    write("scripts/b.py", "print()")
    write("scripts/c.py", with_header("[tool.repro]\ntitel = 'x'", "print()"))
    with pytest.raises(InputError) as refusal:
        planned("scripts")
    named = [line.partition(":")[0] for line in str(refusal.value).splitlines()]
    assert named == ["scripts/a.py", "scripts/c.py"]
