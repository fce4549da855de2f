import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.spec.requirements import parse_requirement, parse_requirements, satisfied


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("TensorFlow==v2.15.0", ["tensorflow==2.15.0"]),
        (" tf = 2.15 ", ["tensorflow==2.15"]),
        ("keras >= 3.4, <3.8", ["keras>=3.4,<3.8"]),
        ("keras >=3.4 <3.8 h5py <4", ["keras>=3.4,<3.8", "h5py<4"]),
        ("keras==3.6.0,tf==2.17.0, PyTorch", ["keras==3.6.0", "tensorflow==2.17.0", "torch"]),
        ("jax[cuda, cpu]==0.4.33 TF_Keras", ["jax[cpu,cuda]==0.4.33", "tf-keras"]),
        ("keras == Latest tf==nightly", ["keras==latest", "tensorflow==nightly"]),
        ("six; python_version < '3.8'", ['six; python_version < "3.8"']),
    ],
)
def test_requirements_are_read_as_people_type_them(typed, meant):
    assert [str(requirement) for requirement in parse_requirements(typed)] == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("keras 3.6.0", "keras==3.6.0"),
        ("keras==three", "is not a requirement"),
        ("keras @ https://me:secret@example.invalid/k.whl", "its git repository"),
        ("https://me:secret@example.invalid/k.whl", "is not a requirement"),
    ],
)
def test_a_bad_requirement_is_explained_without_its_credentials(typed, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        parse_requirements(typed)
    assert "secret" not in str(caught.value)


def test_a_short_version_means_its_first_release_only():
    requirement = parse_requirement("keras==2.15")
    assert [requirement.allows(v) for v in ("2.15.0", "2.15.1", "junk")] == [True, False, False]


def test_bounds_on_one_package_are_alternatives_and_on_two_must_both_hold():
    packages = {"keras": "3.6.0", "tensorflow-cpu": "2.17.0"}
    assert satisfied(["keras==2.15.0", "keras==3.6.0", "tf>=2"], packages)
    assert not satisfied(["keras==3.6.0", "tf<2"], packages)
    assert not satisfied(["jax"], packages)


SPACE = st.sampled_from(["", " ", "  "])
TYPED = st.tuples(
    st.sampled_from(["tf", "TensorFlow", "TF"]),
    SPACE,
    st.sampled_from(["=", "=="]),
    SPACE,
    st.sampled_from(["", "v", "V"]),
).map("".join)


@given(TYPED, st.from_regex(r"[1-9]\.[0-9]\.[0-9]", fullmatch=True), st.sampled_from(" ,\n"))
def test_every_spelling_of_a_pin_gives_the_same_pin(start, version, between):
    requirements = parse_requirements(f"{start}{version}{between}keras")
    assert [(requirement.name, requirement.exact) for requirement in requirements] == [
        ("tensorflow", version),
        ("keras", None),
    ]
    assert [parse_requirement(str(requirement)) for requirement in requirements] == requirements
