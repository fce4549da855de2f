# /// script
# dependencies = ["tensorflow"]
#
# [tool.repro]
# title = "predict retraces for each new sequence length"
# upstream = "https://github.com/tensorflow/tensorflow/issues/34025"
# applies = { backends = ["tensorflow"] }
# units = { call_ms = "ms" }
#
# # The function behind predict changed its name twice. `forward` is this script's own.
# [tool.repro.symptom]
# output = '(distributed_function|predict_function|on_data\w*|forward) at \w+> triggered tf\.func'
#
# [tool.repro.variants.default]
# about = "predict with a SimpleRNN, on one sequence of each length from 1 to 19."
#
# [tool.repro.variants.fixed_length]
# about = "As many calls, all of one length."
# args = ["--fixed-length"]
# role = "control"
#
# [tool.repro.variants.lstm]
# about = "An LSTM in place of the SimpleRNN, over fewer lengths."
# args = ["--model", "lstm", "--calls", "6"]
# applies = { releases = ["tensorflow>=2.2,<2.4"] }
#
# [tool.repro.variants.functional]
# about = "A functional model with no recurrent layer."
# args = ["--model", "functional"]
# applies = { releases = ["tensorflow>=2.1,<2.4"] }
#
# [tool.repro.variants.fresh_models]
# about = "A new model for each of eight calls, all of one length."
# args = ["--fresh-models", "--fixed-length", "--calls", "8"]
# # Lengths play no part in this warning, nor predict in the next, so each is a symptom of its own.
# symptom = { output = '(distributed_function|predict_function|on_data\w*) at \w+> triggered' }
# applies = { releases = ["tensorflow>=2.1"] }
#
# [tool.repro.variants.plain_function]
# about = "A plain tf.function around the model, which every release traces for each length."
# args = ["--call", "function"]
# symptom = { output = 'forward at \w+> triggered' }
# applies = { releases = ["tensorflow>=2"] }
#
# [tool.repro.variants.direct_call]
# about = "model(x) in place of model.predict(x)."
# args = ["--call", "direct"]
# role = "workaround"
# applies = { releases = ["tensorflow>=2"] }
#
# [tool.repro.variants.relaxed_shapes]
# about = "A tf.function with relaxed shapes around the model, in place of predict."
# args = ["--call", "function", "--shapes", "relaxed"]
# role = "workaround"
# applies = { releases = ["tensorflow>=2,<2.3"] }
#
# [tool.repro.variants.input_signature]
# about = "A tf.function with an input signature around the model, in place of predict."
# args = ["--call", "function", "--shapes", "signature"]
# role = "workaround"
# applies = { releases = ["tensorflow>=2,<2.3"] }
#
# [tool.repro.variants.relaxed_layer]
# about = "predict, with a subclassed layer whose call is a tf.function with relaxed shapes."
# args = ["--model", "subclassed", "--shapes", "relaxed"]
# role = "workaround"
# applies = { releases = ["tensorflow>=2.1,<2.3"] }
#
# [tool.repro.variants.signature_layer]
# about = "predict, with a subclassed layer whose call has an input signature."
# args = ["--model", "subclassed", "--shapes", "signature"]
# role = "workaround"
# applies = { releases = ["tensorflow>=2.1,<2.3"] }
#
# [tool.repro.variants.last_step]
# about = "return_sequences=False, so that the output keeps one shape."
# args = ["--last-step"]
# role = "workaround"
# applies = { releases = ["tensorflow>=2,<2.3"] }
#
# [[tool.repro.claims]]
# says = "Predicting over varying lengths warns, and traces once for each length"
# on = { releases = ["tensorflow>=2,<2.3"] }
# expect = "reproduced"
# metric = "traces == calls"
#
# [[tool.repro.claims]]
# says = "The changing shape is the cause"
# on = { variant = "fixed_length", releases = ["tensorflow>=2,<2.3"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "The tracing is expensive"
# on = { releases = ["tensorflow>=2,<2.3"] }
# versus = { variant = "fixed_length" }
# metric = "call_ms > 1.5 * versus.call_ms"
#
# [[tool.repro.claims]]
# says = "A tf.function is traced again for each new shape"
# on = { variant = "plain_function" }
# metric = "traces == calls"
#
# [[tool.repro.claims]]
# says = "model(x) in place of predict avoids it"
# on = { variant = "direct_call" }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "Relaxed shapes avoid it (on a function around the model)"
# on = { variant = "relaxed_shapes" }
# expect = "clean"
# metric = "traces < 5"
#
# [[tool.repro.claims]]
# says = "An input signature avoids it (on a function around the model)"
# on = { variant = "input_signature" }
# expect = "clean"
# metric = "traces < 5"
#
# [[tool.repro.claims]]
# says = "Relaxed shapes on a subclassed layer's call avoid it (still using predict)"
# on = { variant = "relaxed_layer" }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "An input signature on a subclassed layer's call avoids it (still using predict)"
# on = { variant = "signature_layer" }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "It happens only with return_sequences=True"
# on = { variant = "last_step" }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "An LSTM over varying lengths warns on 2.2"
# on = { variant = "lstm", releases = ["tensorflow==2.2.0", "tensorflow==2.2.1"] }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "Upgrading to 2.3 fixes it"
# on = { variant = ["default", "lstm"], releases = ["tensorflow==2.3.*"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "A functional model warns on 2.2.0rc2, and going back to 2.1 ends that"
# on = { variant = "functional", releases = ["tensorflow==2.2.0rc2"] }
# versus = { releases = ["tensorflow==2.1.0"] }
# metric = "warnings > 0 and versus.warnings == 0"
#
# [[tool.repro.claims]]
# says = "2.3.0 still warns for some code (none was posted: here, a new model for each call)"
# on = { variant = "fresh_models", releases = ["tensorflow==2.3.0"] }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "Going back to 2.2.1 ends that warning"
# on = { variant = "fresh_models", releases = ["tensorflow==2.2.1"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "Training over varying lengths in a loop warns on 2.2.0rc2 too"
# untestable = "No code was posted, and 2.2.0rc2 is not on the index."
#
# [[tool.repro.claims]]
# says = "Sequences of different lengths cannot go through one predict call"
# untestable = "It is the reason given for the loop, with no code or error to compare with."
# ///
"""Call a recurrent model on sequences of growing length, and count traces and warnings."""

import argparse
import logging
import statistics
import time

import numpy as np
import tensorflow as tf

keras = tf.keras

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", choices=["rnn", "lstm", "functional", "subclassed"], default="rnn")
parser.add_argument("--call", choices=["predict", "direct", "function"], default="predict")
parser.add_argument("--shapes", choices=["exact", "relaxed", "signature"], default="exact")
parser.add_argument("--calls", type=int, default=19)
parser.add_argument("--fixed-length", action="store_true")
parser.add_argument("--fresh-models", action="store_true")
parser.add_argument("--last-step", action="store_true")
args = parser.parse_args()

function_options = {
    "exact": {},
    "relaxed": {"experimental_relax_shapes": True},
    "signature": {"input_signature": [tf.TensorSpec([None, None, 4])]},
}[args.shapes]
traces, warnings = [], []


class WarningCounter(logging.Filter):
    def filter(self, record):
        if "retracing" in record.getMessage():
            warnings.append(record)
        return True


class TraceCounter(keras.layers.Layer):
    """Newer releases stop warning after two lines, so the traces are counted as well."""

    def call(self, inputs):
        if not tf.executing_eagerly():
            traces.append(inputs.shape)
        return tf.identity(inputs)


class Subclassed(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.rnn = keras.layers.SimpleRNN(10, return_sequences=True)
        self.rnn.build((None, None, 4))
        self.call = tf.function(self.call, **function_options)

    def call(self, inputs):
        return self.rnn(inputs)


def make_model():
    before = len(traces)
    if args.model == "functional":
        inputs = keras.Input((None, 4))
        model = keras.Model(inputs, keras.layers.Conv1D(1, 1)(TraceCounter()(inputs)))
    else:
        if args.model == "subclassed":
            recurrent = Subclassed()
        else:
            layer = keras.layers.LSTM if args.model == "lstm" else keras.layers.SimpleRNN
            recurrent = layer(10, return_sequences=not args.last_step)
        model = keras.Sequential(
            [keras.layers.InputLayer((None, 4)), TraceCounter(), recurrent, keras.layers.Dense(1)]
        )
    model.compile("nadam", "mse")
    del traces[before:]  # Building a model runs its layers too.
    return model


def make_caller(model):
    def forward(inputs):
        return model(inputs)

    if args.call == "predict":
        return lambda inputs: model.predict(inputs, verbose=0)
    run = forward if args.call == "direct" else tf.function(forward, **function_options)
    return lambda inputs: run(tf.constant(inputs))


tf.get_logger().addFilter(WarningCounter())
tf.compat.v1.set_random_seed(0)
rng = np.random.RandomState(0)

call, seconds = None, []
for length in range(1, args.calls + 1):
    if call is None or args.fresh_models:
        call = make_caller(make_model())
    x = rng.rand(1, 10 if args.fixed_length else length, 4).astype("float32")
    start = time.perf_counter()
    call(x)
    seconds.append(time.perf_counter() - start)

print("METRIC calls=%d" % args.calls)
print("METRIC traces=%d" % len(traces))
print("METRIC warnings=%d" % len(warnings))
print("METRIC call_ms=%.2f" % (1000 * statistics.median(seconds)))
