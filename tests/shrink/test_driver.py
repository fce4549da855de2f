"""Shrinks that run in this process, on a real session."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import engine
from support.cells import make_cell
from support.in_process import Trigger, session_of
from support.shrinking import FILLER, HEADER, same_code

from harness.engine.progress import Listener
from harness.errors import Cancelled
from harness.frameworks.packages import NO_BACKEND
from harness.shrink.driver import ShrinkRun
from harness.spec.script import load_repro

CORE = "import widget\nwidget.work()\n"


def shrink_run(session, project, budget=300):
    repro = load_repro(project.write("bug.py", HEADER + FILLER + CORE))
    cell = make_cell(repro, env="widget==1.2.0", backend=NO_BACKEND)
    return ShrinkRun(session, [cell], project.path / "small.py", budget)


def test_a_shrink_in_a_thread_prints_nothing_and_hides_no_warning_of_its_caller(
    project, monkeypatch, capfd
):
    trigger = Trigger("trying candidate")
    trigger.action = lambda: warnings.warn("the caller's own", SyntaxWarning, stacklevel=1)
    with session_of(project, monkeypatch, trigger) as session, ThreadPoolExecutor(1) as pool:
        run = shrink_run(session, project)
        with pytest.warns(SyntaxWarning, match="the caller's own"):
            pool.submit(run.shrink).result()
        [result] = pool.submit(run.confirm, lambda: load_repro(project.path / "small.py")).result()

    assert result.verdict == "reproduced"
    assert same_code(run.history[-1], CORE)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("during", ["trying candidate", "small/default"])
def test_a_cancelled_shrink_leaves_the_best_so_far(project, monkeypatch, during):
    trigger, output = Trigger(during), project.path / "small.py"
    with session_of(project, monkeypatch, trigger) as session:
        trigger.action = session.stop
        run = shrink_run(session, project)
        with pytest.raises(Cancelled):
            run.shrink()
            run.confirm(lambda: load_repro(output))

    assert output.read_text() == run.history[-1]
    assert same_code(run.history[-1], FILLER + CORE if during == "trying candidate" else CORE)


def test_in_containers_the_environment_is_built_before_the_budget_starts(project, monkeypatch):
    engine.needs_engine()
    installed = []

    class Inspector(Listener):
        def ended(self, activity):
            if activity.startswith("building"):
                installed.append(engine.in_volumes(project.cache, "find . -name 'widget-*-info'"))

    try:
        with session_of(project, monkeypatch, Inspector(), runner="docker") as session:
            run = shrink_run(session, project, budget=0)
            run.shrink()
    finally:
        engine.clear_away(project.cache)

    # The clock starts after the last build, which must have left the packages in the volume.
    assert b"site-packages/widget-1.2.0.dist-info" in installed[-1]
    assert run.out_of_time
