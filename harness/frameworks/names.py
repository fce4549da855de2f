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
    return _PROPER_NAMES.get(package, package)
