# /// script
# dependencies = ["tensorflow"]
#
# [tool.repro]
# title = "A tf.function loss warns of retracing under MirroredStrategy"
# upstream = "https://github.com/tensorflow/tensorflow/issues/34025"
# applies = { backends = ["tensorflow"], devices = ["cpu"] }
# symptom = { output = 'calls to <function loss_fn at \w+> triggered tf\.function retracing' }
# units = { step_ms = "ms" }
#
# [tool.repro.variants.default]
# about = "Five logical CPU devices. Four would make TensorFlow 2.2 look fixed."
#
# [tool.repro.variants.four_devices]
# about = "Four logical CPU devices, as many as the thread has GPUs."
# args = ["--devices", "4"]
# applies = { releases = ["tensorflow>=2,<2.3"] }
#
# [tool.repro.variants.eight_devices]
# about = "Eight logical CPU devices, to tell a fix from a higher threshold."
# args = ["--devices", "8"]
# applies = { releases = ["tensorflow>=2.3"] }
#
# [tool.repro.variants.one_device]
# about = "One replica."
# args = ["--devices", "1"]
# role = "control"
# applies = { releases = ["tensorflow>=2,<2.3"] }
#
# [tool.repro.variants.four_gpus]
# about = "Four GPUs, as in the thread."
# args = ["--gpu", "--devices", "4"]
# gpus = 4
# applies = { devices = ["cpu", "gpu"] }
#
# [tool.repro.variants.one_gpu]
# about = "One GPU."
# args = ["--gpu", "--devices", "1"]
# role = "control"
# gpus = 1
# applies = { devices = ["cpu", "gpu"] }
#
# [[tool.repro.claims]]
# says = "A 2.1 nightly warns on four GPUs"
# on = { variant = "four_gpus", releases = ["tensorflow==2.1.0.dev20191103"], device = "gpu" }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "It does not warn on one GPU"
# on = { variant = "one_gpu", releases = ["tensorflow==2.1.0.dev20191103"], device = "gpu" }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "Several replicas bring the warning (here on logical CPU devices)"
# on = { variant = ["default", "four_devices"], releases = ["tensorflow>=2,<2.2"] }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "One replica does not"
# on = { variant = "one_device", releases = ["tensorflow>=2,<2.2"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "The loss is retraced although its arguments keep their shape and type"
# on = { releases = ["tensorflow>=2,<2.2"] }
# metric = "traces >= replicas and signatures < replicas"
#
# [[tool.repro.claims]]
# says = "The thread asks whether it is harmful. It is not: later epochs trace nothing"
# on = { releases = ["tensorflow>=2,<2.2"] }
# metric = "later_traces == 0"
#
# [[tool.repro.claims]]
# says = "The warning from predict has another root cause than this one"
# untestable = "No cell shows a cause. Compare the releases that retracing_predict warns on."
# ///
"""Fit under MirroredStrategy with a loss that is a tf.function, and count its traces."""

import argparse
import time

import numpy as np
import tensorflow as tf

STEPS = 5
keras = tf.keras

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--devices", type=int, default=5)
parser.add_argument("--gpu", action="store_true", help="use GPUs, not logical CPU devices")
args = parser.parse_args()

config = tf.config.experimental
if args.gpu:
    if len(config.list_physical_devices("GPU")) < args.devices:
        raise SystemExit("TensorFlow sees fewer than %d GPUs" % args.devices)
    strategy = tf.distribute.MirroredStrategy(["/gpu:%d" % i for i in range(args.devices)])
else:
    config.set_virtual_device_configuration(
        config.list_physical_devices("CPU")[0],
        [config.VirtualDeviceConfiguration() for _ in range(args.devices)],
    )
    # The default all-reduce is NCCL, which needs GPUs.
    strategy = tf.distribute.MirroredStrategy(
        ["/cpu:%d" % i for i in range(args.devices)], tf.distribute.ReductionToOneDevice()
    )

traces = []


@tf.function
def loss_fn(y_true, y_pred):
    # Python code in a tf.function runs only while it is traced.
    traces.append(str([y_true.shape, y_true.dtype, y_pred.shape, y_pred.dtype]))
    return tf.reduce_mean(tf.square(y_pred - y_true))


class Epochs(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        self.start, self.traces_before = time.perf_counter(), len(traces)

    def on_epoch_end(self, epoch, logs=None):
        self.seconds = time.perf_counter() - self.start


tf.compat.v1.set_random_seed(0)
rng = np.random.RandomState(0)
batch = 4 * args.devices
x = rng.rand(batch, 3, 8, 8, 2).astype("float32")
y = rng.rand(batch, 8, 8, 14).astype("float32")
dataset = tf.data.Dataset.from_tensor_slices((x, y)).repeat().batch(batch, drop_remainder=True)

with strategy.scope():
    volume = keras.Input(x.shape[1:])
    hidden = keras.layers.Conv3D(4, 3, padding="same")(volume)
    hidden = keras.layers.Lambda(lambda t: tf.reduce_max(t, axis=1))(hidden)
    model = keras.Model(volume, keras.layers.Conv2D(14, 3, padding="same")(hidden))
    model.compile(keras.optimizers.RMSprop(), loss_fn)
    epochs = Epochs()
    model.fit(dataset, epochs=2, steps_per_epoch=STEPS, callbacks=[epochs], verbose=2)

print("METRIC replicas=%d" % strategy.num_replicas_in_sync)
print("METRIC traces=%d" % len(traces))
print("METRIC signatures=%d" % len(set(traces)))
print("METRIC later_traces=%d" % (len(traces) - epochs.traces_before))
print("METRIC step_ms=%.2f" % (1000 * epochs.seconds / STEPS))
