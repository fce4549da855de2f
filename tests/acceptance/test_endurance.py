import json
import time
import uuid

import psutil
import pytest
from support.waiting import processes_with

pytestmark = pytest.mark.acceptance

# Each with the verdict that it has earned.
HOSTILE = {
    "traps_term": ("signal.signal(15, lambda *_: sys.exit(0)); time.sleep(600)", "failed"),
    "aborts": ("os.abort()", "failed"),
    "daemon": ("os.fork() or (os.setsid(), signal.signal(15, 1), time.sleep(600))", "clean"),
    "floods": (
        "[os.write(1, b'noise\\n' * 100000) for _ in range(20)]; print('BUG')",
        "reproduced",
    ),
    "leaks": ("[b'x' * 10**7 for _ in range(10**4)]", "failed"),
    "garbage": ("os.write(2, bytes(range(256)) * 99)", "clean"),
    "reads_stdin": ("input()", "failed"),
    "kills_parent": ("os.kill(os.getppid(), 9)", "clean"),
    "tampers": ("import widget; open(widget.__file__, 'a').write('print(\"BUG\")')", "failed"),
    "locks_folder": ("os.mkdir('a'); open('a/b', 'w'); os.chmod('a', 0)", "clean"),
}


def write_repro(project, name, code, cells):
    variants = "".join(f'# v{n} = {{ args = ["{n}"] }}\n' for n in range(1, cells))
    table = (
        f'# [tool.repro]\n# symptom = "^BUG"\n# timeout = 5\n# [tool.repro.variants]\n{variants}'
    )
    project.write(
        f"{name}.py", f"# /// script\n{table}# ///\nimport os, signal, sys, time\n{code}\n"
    )


def test_2000_cells_with_one_hostile_in_ten_leave_no_process_and_flat_memory(project):
    mark = uuid.uuid4().hex
    expected = {}
    for number, (kind, (code, verdict)) in enumerate(HOSTILE.items()):
        write_repro(project, f"{number}_plain_{mark}", "import widget", 180)
        write_repro(project, f"{number}_{kind}_{mark}", code, 20)
        expected |= {f"{number}_plain_{mark}": "clean", f"{number}_{kind}_{mark}": verdict}
    output, progress = project.path / "stdout", project.path / "stderr"
    command = ("run", ".", "--env", "widget==1.1.0", "--memory", "200MB", "--json")
    with output.open("w") as stdout, progress.open("w") as stderr:
        run = project.start(*command, stdout=stdout, stderr=stderr)
    resident = {}
    while run.poll() is None and (done := progress.read_text().count("/2000]")) < 2000:
        resident[done] = psutil.Process(run.pid).memory_info().rss
        time.sleep(0.2)

    assert run.wait() == 0
    cells = json.loads(output.read_text())["cells"]
    assert len({cell["id"] for cell in cells}) == 2000
    assert [c["id"] for c in cells if c["verdict"] != expected[c["repro"]]] == []
    assert not processes_with(mark)
    # From after the floods, since the allocator keeps some of the room that they took.
    early = min(size for done, size in resident.items() if 850 <= done < 1100)
    late = min(size for done, size in resident.items() if done >= 1700)
    print(f"resident: {early / 1e6:.0f} MB early, {late / 1e6:.0f} MB late")
    assert late - early < 20e6
    assert late < 300e6
