"""Variables among the words of `--env`."""

import pytest

from harness.spec.assignments import (
    assignment_words,
    name_suffix,
    recorded_values,
    split_variables,
    without_secrets,
)

LEGACY = {"TF_USE_LEGACY_KERAS": "1"}


@pytest.mark.parametrize(
    ("text", "rest", "variables"),
    [
        (
            "tensorflow==2.17.0 tf-keras TF_USE_LEGACY_KERAS=1",
            "tensorflow==2.17.0 tf-keras",
            LEGACY,
        ),
        ("TF_USE_LEGACY_KERAS=1  tf-keras", "tf-keras", LEGACY),
        ("tf-keras, TF_USE_LEGACY_KERAS='1', numpy<2", "tf-keras, numpy<2", LEGACY),
        ("my files/old.txt DEBUG=1 EMPTY=", "my files/old.txt", {"DEBUG": "1", "EMPTY": ""}),
        ('image:a/b:1 XLA_FLAGS="--a=1 --b"', "image:a/b:1", {"XLA_FLAGS": "--a=1 --b"}),
        ("jax CUDA_VISIBLE_DEVICES=0,1", "jax", {"CUDA_VISIBLE_DEVICES": "0,1"}),
        ("keras TF_KERAS=1 RATE=0.1", "keras", {"TF_KERAS": "1", "RATE": "0.1"}),
    ],
)
def test_words_in_capitals_are_variables(text, rest, variables):
    assert split_variables(text) == (rest, variables)


@pytest.mark.parametrize(
    "text",
    ["keras=3.6", "Keras=3", "KERAS=3.6", "TF=latest", "TF_KERAS=2.17", "LXML=5.1.0", "jax_x==1"],
)
def test_a_loosely_typed_pin_stays_a_pin(text):
    assert split_variables(text) == (text, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TF_USE_LEGACY_KERAS=1", "no environment is named"),
        ("tf-keras TF_USE_LEGACY_KERAS==1", "write it as TF_USE_LEGACY_KERAS=1"),
        ("tf-keras TF_USE_LEGACY_KERAS = 1", "write it as TF_USE_LEGACY_KERAS=1"),
        ("tf-keras tf_use_legacy_keras=1", "write it as TF_USE_LEGACY_KERAS=1"),
        ("keras A=1,B=2", "put a space after its value"),
        ("keras A=1 A=2", "two values"),
        ("keras A='1", "not closed"),
        ("keras TOKEN=...", "fill it in"),
        ("keras TOKEN=...3fa2", "fill it in"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        split_variables(text)


@pytest.mark.parametrize("value", ["", "cuda,cpu", "it's a/b@c", "--x=1 --y"])
def test_a_framework_s_variable_is_read_back_and_gives_a_safe_name(value):
    variables = {"JAX_PLATFORMS": value}
    assert split_variables(" ".join(["jax", *assignment_words(variables)])) == ("jax", variables)
    assert not set(name_suffix(variables)) & set(" /@,'")


def test_other_values_are_hidden_and_still_tell_columns_apart():
    text = "KERAS=3.6 TOKEN='a b' TF_USE_LEGACY_KERAS=1"
    assert without_secrets(text) == "KERAS=3.6 TOKEN=... TF_USE_LEGACY_KERAS=1"
    names = {name_suffix({"MODE": value}) for value in ("fast", "slow")}
    assert len(names) == 2
    assert not any("fast" in name or "slow" in name for name in names)


def test_a_secret_is_hidden_even_under_a_framework_s_prefix():
    text = "jax KERAS_API_KEY=a TORCH_HUB_TOKEN=b JAX_DEBUG_KEY_REUSE=1"
    hidden = "jax KERAS_API_KEY=... TORCH_HUB_TOKEN=... JAX_DEBUG_KEY_REUSE=1"
    assert without_secrets(text) == hidden
    assert recorded_values({"KERAS_API_KEY": "a"})["KERAS_API_KEY"].startswith("...")
