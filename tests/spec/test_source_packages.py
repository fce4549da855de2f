import pytest

from harness.errors import InputError
from harness.plan.environments import find_environment, find_environments
from harness.report.privacy import without_folders
from harness.spec.matrix import bundled_matrix, load_matrix

MATRIX = load_matrix(bundled_matrix())
URL, HASH = "https://example.com/team/keras", "0123456789" * 4


@pytest.mark.parametrize(
    ("text", "name", "location", "ref"),
    [
        ("keras @ ../keras", "keras@work-tree", "../keras", ""),
        ("Keras@../my-fix/", "keras@my-fix", "../my-fix/", ""),
        ('keras @ "../my fix"', "keras@my-fix", "../my fix", ""),
        ("keras @ file:///src/my%20fix", "keras@my-fix", "/src/my fix", ""),
        ("keras @ git+../keras@v3.6.0", "keras@v3.6.0", "../keras", "v3.6.0"),
        ("keras @ ../keras@HEAD~2", "keras@HEAD~2", "../keras", "HEAD~2"),
        (f"keras @ git+{URL}", "keras@HEAD", URL, "HEAD"),
        (f"keras @ git+{URL}.git@fix/tile", "keras@fix-tile", f"{URL}.git", "fix/tile"),
        (f"keras @ git+{URL}@{HASH}#egg=keras", "keras@0123456789", URL, HASH),
        (f"keras @ git+{URL}@refs/pull/7/head", "keras@pr-7", URL, "refs/pull/7/head"),
        (f"keras @ {URL}/pull/7/files", "keras@pr-7", URL, "refs/pull/7/head"),
        ("keras @ git+ssh://git@example.com/k", "keras@HEAD", "ssh://git@example.com/k", "HEAD"),
        ("keras @ git@example.com:team/k@main", "keras@main", "git@example.com:team/k", "main"),
    ],
)
def test_a_source_is_read_as_people_type_it_and_its_argument_reads_back(text, name, location, ref):
    environment = find_environment(text, MATRIX)
    [source] = environment.sources
    assert (environment.name, source.location, source.ref) == (name, location, ref)
    assert environment.pins == {}
    assert find_environment(environment.argument, MATRIX) == environment


def test_a_source_stands_beside_releases_extras_and_variables():
    text = f"jax==0.4.30, keras[x] @ git+{URL}@main#subdirectory=py KERAS_BACKEND=jax"
    environment = find_environment(text, MATRIX)
    assert environment.requirements == ("keras[x]", "jax==0.4.30")
    assert environment.sources[0].subdirectory == "py"
    assert environment.variables == {"KERAS_BACKEND": "jax"}
    assert environment.argument_is_requirements
    assert find_environment(environment.argument, MATRIX) == environment


def test_a_folder_with_a_space_needs_no_quotes(tmp_path):
    (tmp_path / "my fix").mkdir()
    [source] = find_environment(f"keras @ {tmp_path}/my fix", MATRIX).sources
    assert source.location == f"{tmp_path}/my fix"


def test_a_login_is_used_and_never_stored():
    environment = find_environment("keras @ git+https://me:hunter2@example.com/k@main", MATRIX)
    assert environment.sources[0].location == "https://me:hunter2@example.com/k"
    assert "hunter2" not in environment.model_dump_json()


def test_two_forks_with_one_branch_are_two_columns():
    texts = [f"keras @ git+{URL}@main", "keras @ git+https://example.com/fork/keras@main"]
    assert len({one.name for one in find_environments(texts, MATRIX)}) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tensorflow @ ../tensorflow", "TensorFlow is not built from source.*--nightlies"),
        (f"tf-nightly @ git+{URL}", "TensorFlow is not built from source"),
        ("keras @ ../keras keras==3.6.0", "keras is named twice"),
        ("keras @ ../a keras @ ../b", "keras is named twice"),
        ("keras@3.6.0", "a release is written as keras==3.6.0"),
        ("keras @", "needs a folder or a git URL"),
        ("keras @ dist/keras-3.6.0-py3-none-any.whl", "given as an archive"),
        ("git+https://me:hunter2@example.com/k", "'NAME @ git\\+https://example.com/k'"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=message):
        find_environment(text, MATRIX)


def test_a_path_in_a_matrix_starts_at_its_folder(tmp_path):
    text = "environments:\n  ours: [keras @ ../keras, jax==0.4.30]\n  old: keras==3.6.0\n"
    (tmp_path / "matrix.yaml").write_text(text)
    ours, old = load_matrix(tmp_path / "matrix.yaml").environments.values()
    assert (ours.name, ours.requirements) == ("ours", ("keras", "jax==0.4.30"))
    assert ours.sources[0].location == str(tmp_path / "../keras")
    assert ours.untrusted and not old.untrusted


@pytest.mark.parametrize(
    ("word", "shown"),
    [
        ("keras @ /srv/secret/keras jax==1", "keras @ keras jax==1"),
        ("keras @ git+/srv/secret/keras@fix/tile", "keras @ git+keras@fix/tile"),
        ("keras @ git+file:///srv/secret/keras@main", "keras @ git+keras@main"),
        ("a @ /srv/secret/a b @ /srv/secret/b", "a @ a b @ b"),
        (f"keras @ git+{URL}@main", f"keras @ git+{URL}@main"),
    ],
)
def test_a_shared_command_has_no_folder_of_this_machine(word, shown):
    assert without_folders(f"run --env '{word}'") == f"run --env '{shown}'"
