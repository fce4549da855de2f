"""Facts and rules that are particular to TensorFlow, Keras, JAX and torch. No I/O.

Elsewhere only `run/inside/`, which cannot import this, and `draft/` name a framework in code.
"""
