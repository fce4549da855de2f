# /// script
# dependencies = ["keras", "tensorflow"]
#
# [tool.repro]
# title = "tf.where in a subclassed model loses its state on load"
# upstream = "https://github.com/keras-team/keras/issues/20409"
# applies = { backends = ["tensorflow"], releases = ["keras>=2.15"] }
#
# [tool.repro.symptom]
# output = "Skipping variable loading for optimizer"
# metric = "iterations_loaded < iterations_saved"
#
# [tool.repro.variants.default]
# about = "Fit, save and load a subclassed model that masks its input with tf.where."
#
# [tool.repro.variants.eager]
# about = "The same with run_eagerly=True."
# args = ["--eager"]
#
# [tool.repro.variants.keras_ops]
# about = "keras.ops.where in place of tf.where."
# args = ["--model", "keras_ops"]
# role = "workaround"
# applies = { backends = ["tensorflow", "jax", "torch"], releases = ["keras>=3"] }
#
# [tool.repro.variants.cast]
# about = "Casts the mask to bool before tf.where."
# args = ["--model", "cast"]
# role = "workaround"
#
# [tool.repro.variants.build_from_config]
# about = "The model builds its own layers when it is loaded."
# args = ["--model", "build_from_config"]
# role = "workaround"
# applies = { releases = ["keras>=3"] }
#
# [tool.repro.variants.functional]
# about = "A functional model with a bool input, as posted: its layer is not registered."
# args = ["--model", "functional"]
# role = "workaround"
# applies = { releases = ["keras>=3"] }
#
# [tool.repro.variants.functional_registered]
# about = "A functional model whose layer is registered."
# args = ["--model", "functional", "--register"]
# role = "workaround"
# applies = { releases = ["keras>=3"] }
#
# [tool.repro.variants.functional_eager]
# about = "A functional model whose layer is registered, with run_eagerly=True."
# args = ["--model", "functional", "--register", "--eager"]
# role = "workaround"
# applies = { releases = ["keras==3.6.0"] }
#
# [tool.repro.variants.no_fit]
# about = "Build, save and load the keras.ops model untrained, which every backend can do."
# args = ["--model", "keras_ops", "--no-fit"]
# role = "control"
# applies = { backends = ["tensorflow", "jax", "torch", "numpy"], releases = ["keras>=3"] }
# symptom = { metric = "weights_restored < weights_saved" }
#
# [tool.repro.variants.plain_int]
# about = "Reads the step count with int(), as posted, which this release cannot do."
# args = ["--plain-int"]
# role = "control"
# applies = { releases = ["keras==3.4.1"] }
#
# [[tool.repro.claims]]
# says = "With tf.where, loading resets the optimizer, in graph and in eager mode"
# on = { variant = ["default", "eager"], releases = ["keras==3.6.0"] }
# expect = "reproduced"
# metric = "iterations_saved == 8 and iterations_loaded == 0"
#
# [[tool.repro.claims]]
# says = "It happens on macOS"
# on = { releases = ["keras==3.6.0"], platform = "macos" }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "Loading does not raise, and warns that the model cannot be built"
# on = { releases = ["keras==3.6.0"] }
# output = "had a build config, but the model cannot be built automatically"
# metric = "iterations_loaded >= 0"
#
# [[tool.repro.claims]]
# says = "A second warning counts 2 optimizer variables where 6 were saved"
# on = { releases = ["keras==3.6.0"] }
# output = "it has 2 variables whereas the saved optimizer has 6"
#
# [[tool.repro.claims]]
# says = "The cause: on load, Keras rebuilds the model with a float mask"
# on = { releases = ["keras==3.6.0"] }
# metric = "float_mask_on_load == 1"
#
# [[tool.repro.claims]]
# says = "keras.ops.where avoids it"
# on = { variant = "keras_ops", releases = ["keras==3.6.0"] }
# expect = "clean"
# metric = "iterations_loaded == 8 and weights_restored == weights_saved"
#
# [[tool.repro.claims]]
# says = "Casting the mask to bool avoids it"
# on = { variant = "cast", releases = ["keras==3.6.0"] }
# expect = "clean"
# metric = "iterations_loaded == 8 and weights_restored == weights_saved"
#
# [[tool.repro.claims]]
# says = "Writing build_from_config avoids it"
# on = { variant = "build_from_config", releases = ["keras==3.6.0"] }
# expect = "clean"
# metric = "iterations_loaded == 8 and weights_restored == weights_saved"
#
# [[tool.repro.claims]]
# says = "The functional model, as posted, loads with its 8 iterations"
# on = { variant = "functional", releases = ["keras==3.6.0"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "A functional model avoids it in both modes (with its layer registered)"
# on = { variant = ["functional_registered", "functional_eager"], releases = ["keras==3.6.0"] }
# expect = "clean"
# metric = "iterations_loaded == 8 and weights_restored == weights_saved"
#
# [[tool.repro.claims]]
# says = "With the cast, the mask goes to float32 and back at run time"
# on = { variant = "cast", releases = ["keras==3.6.0"] }
# metric = "float_mask_in_fit == 1"
#
# [[tool.repro.claims]]
# says = "The cast may cost a little time"
# untestable = "No size is given, and a slight cost is below the noise of a timing."
#
# [[tool.repro.claims]]
# says = "The list of Keras 2 and 3 incompatibilities leaves this out"
# untestable = "It is about the documentation."
# ///
"""Fit, save and load a model that masks its input, and compare its state before and after."""

import argparse
import os
import tempfile

import keras
import numpy as np

SHAPE = (32, 32, 3)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--model",
    choices=["tf_where", "keras_ops", "cast", "build_from_config", "functional"],
    default="tf_where",
)
parser.add_argument("--eager", action="store_true")
parser.add_argument("--register", action="store_true", help="register the CustomMask layer")
parser.add_argument("--no-fit", action="store_true")
parser.add_argument("--plain-int", action="store_true", help="read iterations without .numpy()")
args = parser.parse_args()

if args.model not in ("keras_ops", "functional"):
    import tensorflow as tf  # Those two also run on backends that lack TensorFlow.

mask_dtypes = []


def masked(image, mask):
    mask_dtypes.append(str(mask.dtype))
    if args.model in ("keras_ops", "functional"):
        return keras.ops.where(mask, image, 0.0)
    if args.model == "cast":
        mask = tf.cast(mask, "bool")
    return tf.where(mask, image, 0.0)


@keras.saving.register_keras_serializable()
class Classifier(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.flatten = keras.layers.Flatten()
        self.dense = keras.layers.Dense(2)

    def call(self, inputs):
        return {"label": self.dense(self.flatten(masked(inputs["image"], inputs["mask"])))}


@keras.saving.register_keras_serializable()
class SelfBuildingClassifier(Classifier):
    def build_from_config(self, config):
        shape = config["input_shape"]["image"]
        self.flatten.build(shape)
        self.dense.build(self.flatten.compute_output_shape(shape))


class CustomMask(keras.layers.Layer):
    def call(self, image, mask):
        return masked(image, mask)


def make_model():
    if args.model == "build_from_config":
        return SelfBuildingClassifier()
    if args.model != "functional":
        return Classifier()
    if args.register:
        keras.saving.register_keras_serializable()(CustomMask)
    image = keras.Input(SHAPE, name="image")
    mask = keras.Input(SHAPE, name="mask", dtype="bool")
    label = keras.layers.Dense(2)(keras.layers.Flatten()(CustomMask()(image, mask)))
    return keras.Model({"image": image, "mask": mask}, {"label": label})


def report(model, stage):
    print("METRIC weights_%s=%d" % (stage, len(model.weights)))
    if not args.no_fit:
        steps = model.optimizer.iterations
        print("METRIC iterations_%s=%d" % (stage, int(steps if args.plain_int else steps.numpy())))


def saw_float_mask():
    seen = any("float" in dtype for dtype in mask_dtypes)
    mask_dtypes.clear()
    return seen


keras.utils.set_random_seed(0)
rng = np.random.RandomState(0)
x = {"image": rng.rand(32, *SHAPE).astype("float32"), "mask": rng.rand(32, *SHAPE) < 0.5}
y = {"label": rng.randint(2, size=32)}

model = make_model()
if not args.no_fit:
    model.compile("adam", "sparse_categorical_crossentropy", run_eagerly=args.eager)
    model.fit(x, y, batch_size=4, verbose=2)
    print("METRIC float_mask_in_fit=%d" % saw_float_mask())
expected = model.predict(x, verbose=0)["label"]
report(model, "saved")

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "model.keras")
    model.save(path)
    mask_dtypes.clear()
    loaded = keras.models.load_model(path)
print("METRIC float_mask_on_load=%d" % saw_float_mask())
report(loaded, "loaded")

# Weights are compared first: predicting gives an unbuilt model fresh random ones.
restored = sum(map(np.array_equal, model.get_weights(), loaded.get_weights()))
print("METRIC weights_restored=%d" % restored)
error = np.abs(loaded.predict(x, verbose=0)["label"] - expected).max()
print("METRIC prediction_error=%.6f" % error)
