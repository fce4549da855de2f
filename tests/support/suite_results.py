"""Made-up results of files of tests, for the report."""

from harness.envs.lock import Lock, Package
from harness.judge.result import CaseResult, Judgement, Result
from harness.plan.cell import Cell
from harness.spec.environment import from_argument
from harness.spec.repro import Project, Repro, Suite, Variant
from harness.store.results import Results

PROJECT = Project(name="shop", path=".", requirements=("pyyaml", "pandas>=1"))
PASS = CaseResult("", "clean", seconds=0.25)
SKIP = CaseResult("", "unavailable", "skipped: needs a newer release", skipped=True)
UNREACHED = CaseResult("", "unavailable", "not reached")
FLAKY = CaseResult("", "flaky", "passed in 1 of 2 attempts")


def fails(reason="ValueError: no", place="src/shop/net.py:7", details=""):
    return CaseResult("", "failed", reason, reason, 0.5, place, details or f"E   {reason}")


def suite_cell(env, tests, *, file="test_a", backend="tensorflow", only=(), has=None, **more):
    """A file's result. `tests` are cases by name, with "" for the file, or why none could be tried.

    `has` adds to the versions that `env` pins, and `variables` are the environment's.
    """
    environment = from_argument(env) if isinstance(env, str) else env
    if variables := more.get("variables"):
        environment = environment.with_variables(variables)
    label = f"{file}.py"
    repro = Repro(
        name="::".join([file, *only]),
        filename=f"tests/{label}",
        path=f"{more.get('folder', '')}tests/{label}",
        source="",
        digest="0",
        title=file,
        dependencies=(*PROJECT.requirements, "pytest"),
        variants={"default": Variant()},
        suite=Suite(label=label, only=only, **more.get("tree", {})),
        project=more.get("project", PROJECT),
    )
    cell = Cell(repro, "default", environment, backend, "cpu", flags=more.get("flags", ()))
    if isinstance(tests, str):
        return Result(cell, Judgement(verdict="unavailable", reason=tests))
    cases = tuple(case._replace(id=f"{label}::{n}" if n else label) for n, case in tests.items())
    verdicts = {case.verdict for case in cases if not case.skipped}
    order = ("reproduced", "failed", "flaky", "unavailable", "clean")
    verdict = next((one for one in order if one in verdicts), "unavailable")
    versions = environment.pins | (has or {})
    packages = {name: Package(version=version) for name, version in versions.items()}
    lock = Lock(python=more.get("python", "3.11.9"), platform="linux-x86_64", packages=packages)
    return Result(cell, Judgement(verdict=verdict, tests=cases), lock, attempts=more.get("at", ()))


def upgrade_story(details=""):
    """Results with something of every kind: an upgrade that breaks tests, and a way out of it."""
    gone = fails("AttributeError: module 'keras.backend' has no attribute 'log'", details=details)
    old = {"builds": PASS, "logs": PASS, "logs_twice": PASS, "saves": PASS, "sparse": PASS}
    old |= {"downloads": fails("OSError: no network", "tests/test_a.py:40"), "on_gpu": SKIP}
    new = old | {"logs": gone, "logs_twice": gone, "sparse": SKIP}
    new["saves"] = fails("ValueError: Invalid filepath extension for saving", "tests/test_a.py:12")
    before = {"keras": "2.15.0", "numpy": "1.26.2", "pandas": "2.1.3", "pyyaml": "6.0.1"}
    after = before | {"keras": "3.4.1", "numpy": "1.26.4", "pandas": "2.2.2"}
    legacy = {"has": after | {"tf-keras": "2.17.0"}, "variables": {"TF_USE_LEGACY_KERAS": "1"}}
    cells = [
        suite_cell("tensorflow==2.17.0", new, has=after),
        suite_cell("tensorflow==2.17.0 tf-keras", old, **legacy),
        suite_cell("tensorflow==2.15.0", old, has=before),
    ]
    return Results(cells, [])
