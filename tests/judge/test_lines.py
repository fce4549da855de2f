import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cells import make_repro, really_run

from harness.judge.lines import evidence_lines
from harness.judge.metrics import metrics_in
from harness.spec.repro import Repro
from harness.text import decode

QUOTING = {
    "traceback": "1 / 0 and print('needle')",
    "function name": "def needle():\n    1 / 0\nneedle()",
    "many-line statement": "print('needle',\n    1 / 0, 'needle',\n    'needle')",
    "chain": "try:\n    1 / 0  # needle\nexcept Exception:\n    {}['a']  # needle",
    "group": "try:\n    1 / 0  # needle\nexcept Exception as e:\n"
    "    raise ExceptionGroup('g', [e])  # needle",
    "recursion": "def f():\n    f()  # needle\nf()",
    "syntax error": "print('needle' 1)",
    "warning": "import warnings\nwarnings.warn('other')  # needle",
    "many-line warning": "import warnings\nwarnings.warn('one\\n  two\\nthree')  # needle",
    "stack dump": "import faulthandler\ndef needle():\n    faulthandler.dump_traceback()\nneedle()",
    "thread": "import threading\nthreading.Thread(target=lambda: 1 / 0 and 'needle').start()",
    "inside a message": "import traceback\n"
    "raise ValueError('in user code:\\n' + ''.join(traceback.format_stack()))  # needle",
}
SAYING = {
    "exception": "raise ValueError('needle')",
    "warning": "import warnings\nwarnings.warn('needle')",
    "indented message": "raise ValueError('first\\n    needle')",
    "own line printed": 'import sys\nsys.stderr.write("""\n    needle\n""")',
    "after a quote": "import sys, warnings\nwarnings.warn('a')\n"
    'sys.stderr.write("""\n    needle\n""")',
}


def logs(folder, code, name="bug.py"):
    """stderr as it was written, and what counts as evidence in it."""
    repro = make_repro(folder, code=code, name=name)
    stderr = really_run(folder, repro).stderr.decode()
    return stderr, "\n".join(evidence_lines(stderr, repro))


@pytest.mark.parametrize("case", QUOTING)
def test_a_quote_of_the_script_is_no_evidence(tmp_path, case):
    raw, evidence = logs(tmp_path, QUOTING[case])
    assert "needle" in raw
    assert "needle" not in evidence


@pytest.mark.parametrize("case", SAYING)
def test_what_the_script_really_says_is_evidence(tmp_path, case):
    assert logs(tmp_path, SAYING[case])[1].count("needle") == 1


@pytest.mark.parametrize("name", ["needle.py", "é needle (1).py"])
def test_the_name_of_the_script_is_no_evidence(tmp_path, name):
    _, evidence = logs(tmp_path, "import warnings\nwarnings.warn('careful')\n1 / 0", name)
    assert "needle" not in evidence
    assert "UserWarning: careful" in evidence
    assert "ZeroDivisionError" in evidence


@pytest.mark.parametrize("module", ["helper", "debug"])
def test_a_quote_of_a_neighbour_is_no_evidence(tmp_path, module):
    (tmp_path / f"{module}.py").write_text("def needle():\n    1 / 0  # needle\nneedle()")
    raw, evidence = logs(tmp_path, f"import {module}")
    assert "needle" in raw
    assert "needle" not in evidence


REPRO = Repro(name="b", filename="b.py", path="", source="x = 1", digest="", title="", variants={})


def test_the_lines_of_the_harness_are_no_evidence():
    assert evidence_lines("a\n[repro-matrix: 5 MB cut]\nb", REPRO) == ["a", "b"]


NOISE = st.lists(
    st.binary(max_size=20) | st.sampled_from([b'\n  File "<work>/b.py", line 1\n', b"\x1b[", b"\r"])
).map(b"".join)


@given(NOISE, NOISE)
def test_a_line_of_output_survives_any_bytes_around_it(before, after):
    log = decode(before + b"\nneedle METRIC needle=1.5\n" + after)
    assert "needle METRIC needle=1.5" in evidence_lines(log, REPRO)
    assert metrics_in(log, "")["needle"] == 1.5


@pytest.mark.parametrize(
    "log",
    [
        '  File "<env>/lib.py", line 3, in f\n    raise KeyError(a or "needle")\nKeyError: 1',
        '  File "<string>", line 1, in f\n    call(\n    ~~~~^\n        "needle")\nKeyError: 1',
        'E     File "<env>/lib.py", line 3, in f\nE       needle()\nE   KeyError: 1',
        "    <env>/lib.py:3 f  *\n        needle()\n\n    KeyError: 1",
        '    File "<env>/lib.py", line 3, in f  **\n        needle()\n\n    KeyError: 1',
        "<env>/lib.py:3: UserWarning: KeyError: 1\n  return needle(x)",
        "<env>/lib.py:3:1: error: KeyError: 1\n    y = needle(x)\n^",
        "Command '['python', '-c', 'needle']' returned non-zero exit status 1. KeyError: 1",
        "CompletedProcess(args=['python', '-c', 'needle'], returncode=1, stderr=b'KeyError: 1')",
        repr(b'Traceback:\n  File "x.py", line 1\n    needle()\nKeyError: 1\n'),
    ],
)
def test_a_quote_of_any_other_source_is_no_evidence(log):
    evidence = "\n".join(evidence_lines(log, REPRO))
    assert "needle" not in evidence
    assert "KeyError: 1" in evidence
