import pytest

from harness.errors import InputError
from harness.spec.environment import from_argument


def from_file(folder, text, encoding="utf-8"):
    (folder / "ours.txt").write_bytes(text.encode(encoding))
    return from_argument(str(folder / "ours.txt"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_pins_is_a_freeze(tmp_path, encoding):
    text = "# python: 3.10\r\nKeras==3.6.0 \\\r\n  --hash=sha256:ab\r\n\r\nsix==1.16.0  # why\r\n"
    found = from_file(tmp_path, text, encoding)
    assert (found.name, found.kind, found.python) == ("ours", "freeze", "3.10")
    assert found.requirements == ("keras==3.6.0", "six==1.16.0")
    assert found.hashes == {"keras": ("sha256:ab",)}


def test_a_file_with_an_open_bound_is_resolved_and_may_include_another(tmp_path):
    (tmp_path / "base.txt").write_text("keras>=3\n")
    found = from_file(tmp_path, "-r base.txt\nkeras==3.6.0\n")
    assert (found.kind, found.requirements) == ("requirements", ("keras>=3", "keras==3.6.0"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "no requirements"),
        ("-r ours.txt\n", "includes itself"),
        ("six\nkeras=>3 \\\n --hash=sha256:ab\n", "ours.txt:2: .* is not a requirement"),
        ("keras\nkeras==3.6.0\nkeras==3.7.0\n", "ours.txt:3: .*both provide keras"),
        ("tensorflow\ntensorflow-cpu\n", "ours.txt:2: .*both provide tensorflow"),
        ("-ihttps://me:secret@example.invalid\n", "no requirements.*--index-url"),
        ("--proxy=https://me:secret@example.invalid\n", "ours.txt:1: --proxy is not an option"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as caught:
        from_file(tmp_path, text)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "give requirements"), ("gone.txt", "no such file"), ("tf tf-nightly", "both provide")],
)
def test_a_bad_argument_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        from_argument(text)


def test_a_package_may_be_named_like_a_file():
    assert from_argument("six ruamel.yaml").requirements == ("six", "ruamel-yaml")
    with pytest.raises(InputError, match="no such file"):
        from_argument("environment.yaml")


def test_a_virtual_environment_keeps_the_path_of_its_own_python(tmp_path):
    python = tmp_path / ".venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    (tmp_path / "base").touch()
    python.symlink_to(tmp_path / "base")
    for given in (python, tmp_path / ".venv"):
        found = from_argument(str(given))
        assert (found.name, found.kind, found.location) == ("venv", "interpreter", str(python))


def test_another_day_or_python_makes_another_column():
    found = from_argument("Keras==v3.6.0 tf==2.17.0")
    assert found.with_date_and_python(None, None).name == "keras-3.6.0+tensorflow-2.17.0"
    assert (
        found.with_date_and_python("today", "3.10").name
        == "keras-3.6.0+tensorflow-2.17.0+py3.10@today"
    )
