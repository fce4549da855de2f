import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.spec.matrix import bundled_matrix, load_matrix
from harness.spec.yaml_text import parse_yaml

ONE = "environments:\n  old: keras==3.6.0\n"


def load(folder, text):
    path = Path(folder, "matrix.yaml")
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_matrix(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_python_3_10_is_not_3_1_however_the_file_was_saved(tmp_path, encoding):
    text = "environments:\r\n  2.10: {packages: TF==v2.10, python: 3.10, as-of: 2024-01-02}\r\n"
    found = load(tmp_path, text.encode(encoding)).environments["2.10"]
    assert (found.python, found.as_of) == ("3.10", "2024-01-02")
    assert found.requirements == ("tensorflow==2.10",)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "environments: this key is required"),
        ("- a\n", 1, "expected keys and values"),
        (ONE + "  old: jax\n", 3, "duplicate key 'old', first given on line 2"),
        (ONE + "profile: {}\n", 3, "Did you mean 'profiles'?"),
        (ONE + "\tnew: jax\n", 3, "spaces, not tabs"),
        (ONE + "  new: \0\n", 3, "not valid YAML"),
        (ONE + "  new: keras=>3\n", 3, "is not a requirement"),
        (ONE + "  new: tensorflow tf-nightly\n", 3, "both provide tensorflow"),
        (ONE + "  new:\n    packages: jax\n    as-of: soon\n", 5, "is not a date"),
        (ONE + "  new:\n    packages: jax\n    python: 3.1\n", 5, "from 3.6 up"),
        (ONE + "  new:\n    packages: jax\n    backends:\n    - jax\n    - toch\n", 7, "'torch'?"),
        (ONE + "  new: {packages: jax, image: x}\n", 3, "exactly one of"),
        (ONE + "  new: {lock: missing.txt}\n", 3, "No such file"),
        (ONE + "profiles:\n  p:\n    environments:\n    - old\n    - oldd\n", 7, "mean 'old'?"),
        (ONE.encode() + b"  caf\xe9: jax\n", 3, "not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_cause(tmp_path, text, line, cause):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert str(caught.value).startswith(f"{tmp_path / 'matrix.yaml'}:{line}: ")
    assert cause in str(caught.value)


def test_aliases_and_merges_work(tmp_path):
    text = """
        backends: [jax, tf]
        environments:
          a: &a {packages: keras==3.6.0, python: 3.11}
          b: {<<: *a, python: 3.12, backends: torch}
    """
    a, b = load(tmp_path, text).environments.values()
    assert a.backends == ("jax", "tensorflow")
    assert (b.requirements, b.python, b.backends) == (("keras==3.6.0",), "3.12", ("torch",))


BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(15))


@pytest.mark.parametrize("text", [BOMB, "a: &a [*a]", "#" * 1_000_001], ids=["bomb", "loop", "big"])
def test_a_file_that_would_fill_the_memory_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="the limit of"):
        load(tmp_path, text)


def test_an_unknown_profile_or_repro_gets_the_nearest_match(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'quick'"):
        load(tmp_path, ONE + "profiles: {quick: {}}").profile("quik")
    (tmp_path / "repros").mkdir()
    (tmp_path / "repros" / "leak.py").touch()
    with pytest.raises(InputError, match=r":3: .*Did you mean 'leak'"):
        load(tmp_path, ONE + "profiles: {quick: {repros: leek}}")


def test_the_bundled_matrix_loads():
    assert {"default", "quick", "full", "gpu"} <= load_matrix(bundled_matrix()).profiles.keys()


WORDS = st.sampled_from(
    ["environments", "profiles", "packages", "python", "exclude", "env", "keras", "3.10", "no", ""]
)
TREES = st.recursive(WORDS, lambda x: st.lists(x) | st.dictionaries(WORDS, x), max_leaves=8)


@given(TREES, st.booleans())
def test_yaml_comes_back_as_the_text_that_was_written(tree, flow):
    assert parse_yaml(yaml.safe_dump(tree, default_flow_style=flow), Path("m")).data == tree


@given(
    st.text(":-[]{}&*!|>?'\"\n a<", max_size=20)
    | TREES.map(lambda tree: yaml.safe_dump({"environments": {"a": tree}}))
)
def test_any_file_is_read_or_refused_with_a_line_that_it_has(text):
    with tempfile.TemporaryDirectory() as folder:
        try:
            load(folder, text)
        except InputError as error:
            assert 1 <= int(str(error).split(":")[1]) <= text.count("\n") + 1
