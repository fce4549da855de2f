"""Bug reports about the stand-in Keras, with known answers."""


def report(fails_when, message="the kernel has no shape", before=""):
    """A report against Keras 3.6.0. `fails_when` tests `keras.__version__`, as in `< "3.7"`."""
    return (
        "With Keras 3.6.0 on the jax backend:\n\n```python\nimport keras\n"
        f"{before}\nif keras.__version__ {fails_when}:\n    raise ValueError({message!r})\n```\n\n"
        f"It stops with:\n\n```\nValueError: {message}\n```\n"
    )


FIXED = report('< "3.7"')
OPEN = report('< "3.9"')
NO_SCRIPT = "Training is odd since last week. Does anyone know why?\n"
