"""Which files are reports, and what each report's folder is called."""

import os
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.spec.output_folder import output_test
from harness.triage.batch.files import reports_at
from harness.triage.batch.names import claim_folder, safe_name


@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("k19303", "k19303"),
        ("tf-keras_28", "tf_keras_28"),
        ("keras", "report_keras"),
        ("base64", "report_base64"),
        ("urllib3", "report_urllib3"),
        ("test_123", "report_test_123"),
        ("bug12_test", "bug12_tests"),
        ("19303", "report_19303"),
        ("../Größe (12); $(x)", "groe_12_x"),
        ("形状", "report_unnamed"),
        ("a" * 200 + "_77", "a" * 57 + "_77"),
    ],
)
def test_a_name_hides_no_module_and_is_no_file_of_tests(stem, name):
    assert safe_name(stem) == name


def test_a_folder_stays_with_its_report_in_whatever_order_they_come(tmp_path):
    (tmp_path / "bug13").mkdir()
    (tmp_path / "bug13" / "mine.py").touch()
    reports = [("bug12", "first"), ("Bug12", "second"), ("bug13", "third")]
    folders = [claim_folder(tmp_path, *report) for report in reports]
    assert [folder.name.partition("_x")[:2] for folder in folders] == [
        ("bug12", ""),
        ("bug12", "_x"),
        ("bug13", "_x"),
    ]
    assert [claim_folder(tmp_path, *report) for report in reversed(reports)] == folders[::-1]


def test_a_folder_gives_its_reports_in_order_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wanted = ["bug2.md", "bug10.TXT", "c.ipynb", "old/d.py", "saved.json", "triage/e.md"]
    others = ["README.md", ".draft.md", ".git/a.txt", "plot.png", "env/pyvenv.cfg", "env/a.py"]
    others += ["reports/triage/k12/reply.md", "earlier/triage/k12/k12.py", "settings.json"]
    for name in (*wanted, *others):
        path = Path("in", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text('{"name": "x"}')
    Path("in/saved.json").write_text('{"body": "x"}', encoding="utf-16")
    os.mkfifo("in/pipe.md")
    Path("in/loop").symlink_to(".")
    earlier = claim_folder(Path("in/earlier/triage"), "k13", "one")
    sources = [report.source for report in reports_at("./in/", Path("in/reports"))]
    assert sources == [f"./in/{name}" for name in wanted]
    assert output_test(Path("in"))(earlier / "reply.md")


@pytest.mark.parametrize(("name", "words"), [("gone.md", "No such file"), ("", r"has no \.md")])
def test_a_path_with_no_report_is_an_error(tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        reports_at(str(tmp_path / name), tmp_path / "out")
