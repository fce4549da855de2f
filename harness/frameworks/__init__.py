"""All that is particular to TensorFlow, Keras, JAX and torch. Data, with no I/O."""
