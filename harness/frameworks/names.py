"""How packages are spelt in a sentence."""

_PROPER_NAMES = {
    "jax": "JAX",
    "keras": "Keras",
    "numpy": "NumPy",
    "python": "Python",
    "scipy": "SciPy",
    "tensorflow": "TensorFlow",
    "torch": "PyTorch",
}


def proper_name(package: str) -> str:
    """A package's name as its makers spell it: `TensorFlow` for `tensorflow`."""
    return _PROPER_NAMES.get(package, package)
