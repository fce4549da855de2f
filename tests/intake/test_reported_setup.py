import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.intake.setup import Setup
from harness.intake.thread import Post, Thread
from harness.intake.versions.find import setup_of


def read(text, title="", **fields):
    return setup_of(Thread(title, (Post("me", text),), **fields))


def short(text):
    return str(text)[:45]


SETS = 'os.environ["KERAS_BACKEND"] = "{}"\n'


@pytest.mark.parametrize(
    ("text", "failing", "working"),
    [
        ("It fails on JAX; TensorFlow and PyTorch accept it.", "jax", "tensorflow torch"),
        (
            "It works with the tensorflow and torch backends, but not jax.",
            "jax",
            "tensorflow torch",
        ),
        ('It passes on "tensorflow" and fails on "jax".', "jax", "tensorflow"),
        ("Torch raises, and the other backends are fine.", "torch", "tensorflow jax"),
        ("Only the TF backend works. All other backends crash.", "jax torch", "tensorflow"),
        ("It fails on all backends except jax.", "tensorflow torch", "jax"),
        ("It happens on all three backends.", "tensorflow jax torch", ""),
        (SETS.format("torch") + "Every backend has it.", "torch tensorflow jax", ""),
        (SETS.format("jax") + "With jax it is correct, with torch it is not.", "torch", "jax"),
        ("It works on jax.\nWith a mask it fails on jax.", "jax", ""),
        (SETS.format("jax") + "On jax it works eagerly, but fails in fit.", "jax", ""),
        ("| Backend | Result |\n|--|--|\n| jax | ok |\n| torch | wrong |", "torch", "jax"),
        ("| jax | torch |\n|--|--|\n| ❌ | ✅ |", "jax", "torch"),
        ("I was on the JAX backend and switched to the Torch backend.", "torch jax", ""),
        ("$ KERAS_BACKEND=torch python bug.py", "torch", ""),
        ("%env KERAS_BACKEND=jax", "jax", ""),
        ('{"floatx": "float32", "backend": "jax"}', "jax", ""),
        ("### Backend\n\nPyTorch", "torch", ""),
        ("Backend: jax 0.4.30", "jax", ""),
        ("Using TensorFlow backend.", "tensorflow", ""),
        ("The numpy backend returns zeros.", "numpy", ""),
        (SETS.format("jax") + 'File "/x/keras/src/backend/torch/nn.py", line 1', "torch jax", ""),
        ("jax.errors.TracerBoolConversionError: no", "jax", ""),
        ("NumPy raises here, and so should Keras.", "", ""),
        ("keras 3.7.0\ntensorflow 2.17.1\njax: 0.4.34\ntorch==2.4.1", "", ""),
        ("import torch\nimport jax.numpy as jnp\ntf.data is not involved.", "", ""),
        ("I do not use tensorflow. It is fine when I downgrade tf to 2.8.", "", ""),
        ("It doesn't raise on the torch backend.", "torch", ""),
        ("It should match what PyTorch does.", "", ""),
        ("### Have you reproduced the bug with TensorFlow Nightly?\n\nYes", "", ""),
    ],
    ids=short,
)
def test_the_backends_that_fail_are_told_from_those_that_work(text, failing, working):
    setup = read(text)
    assert " ".join(setup.failing_backends) == failing
    assert " ".join(setup.working_backends) == working


def test_the_title_and_a_label_name_a_backend():
    assert read(SETS.format("jax"), "[torch] eye is off").failing_backends == ("torch", "jax")
    assert read("", labels=("backend:jax", "type:bug")).failing_backends == ("jax",)


def test_a_later_post_does_not_outrank_the_report():
    posts = (Post("me", SETS.format("jax")), Post("me", "Another test fails on the torch backend."))
    assert setup_of(Thread("", posts)).failing_backends == ("jax", "torch")


GPU_FIELD = "### GPU model and memory\n\n{}\n\n### Current behavior?\n\n"
FILLED = GPU_FIELD.format("RTX 3060, 12 GB")
TF_LOG = "2024-01-02 03:04:05.678901: "


@pytest.mark.parametrize(
    "text",
    [
        "It crashes on the GPU.",
        "I get the message only when training with multiple GPUs.",
        "The results differ between CPU and GPU.",
        "It is fine on the CPU.\n" + FILLED,
        "It fails on a TPU but not on the CPU.",
        "It does not happen without a GPU.",
        "With tensorflow-metal the result is wrong.",
        "CPU: 1.25\nGPU: 1.5",
        "with tf.device('/GPU:0'):\n    f()",
        "strategy = tf.distribute.MirroredStrategy()",
        "x = x.to('cuda')",
        "UnimplementedError: Graph execution error:\n\nGPU pooling has no deterministic kernel.",
        "UnimplementedError: Graph error:\n\nDetected at node a:\nGPU ops do not yet exist.",
        "GPU kernels do not yet have this.",
        "InternalError: CUDNN_STATUS_EXECUTION_FAILED",
        "InvalidArgumentError: {{node a_device_/job:localhost/task:0/device:GPU:0}} too big",
        "W0000 00:00:1705.47 16 graph_launch.cc:671] Falling back",
        TF_LOG + "F ./tensorflow/core/util/gpu_launch_config.h:129] Check failed: n > 0",
        "It goes away with CUDA_VISIBLE_DEVICES=-1.",
    ],
    ids=short,
)
def test_real_signs_tie_a_report_to_an_accelerator(text):
    setup = read(text)
    assert setup.device
    assert not setup.device_only_listed


@pytest.mark.parametrize(
    "text",
    [
        FILLED,
        "- CUDA/cuDNN version: 10.1 / 7.6",
        "- GPU model and memory: Colab GPU",
        "Ubuntu 22.04 on a Jetson Orin",
        "I train on a GPU.",
        TF_LOG + "I gpu_device.cc:1929] Created device /job:localhost/device:GPU:0 with 9 MB",
    ],
    ids=short,
)
def test_a_gpu_that_the_reporter_merely_has_is_marked_so(text):
    setup = read(text)
    assert setup.device
    assert setup.device_only_listed


@pytest.mark.parametrize(
    "text",
    [
        *(GPU_FIELD.format(no) for no in ("", "_No response_", "N/A", "none", "-", "CPU only")),
        "- CUDA/cuDNN version:\n- GPU model and memory:\n\nIt raises 2 errors.",
        "CUDA/cuDNN version: GPU model and memory:",
        FILLED + "It happens on the CPU too.",
        FILLED + "It fails on both CPU and GPU.",
        FILLED + "I see the same on CPU.",
        FILLED + "It works on the GPU, and crashes on the CPU.",
        FILLED + 'os.environ["CUDA_VISIBLE_DEVICES"] = "-1"',
        FILLED + "with tf.device('/CPU:0'):\n    f()",
        "It fails, and I have no GPU.",
        "The error is not related to the GPU.",
        "pip install tensorflow-gpu\nnvidia-cudnn-cu12 8.9.7",
        TF_LOG + "I cudart_stub.cc:32] Could not find cuda drivers, GPU will not be used.",
        TF_LOG + "E cuda_dnn.cc:9261] Unable to register cuDNN factory: again",
        TF_LOG + "E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE",
        "InvalidArgumentError: {{node a_device_/job:localhost/task:0/device:CPU:0}} too big",
        "device = 'cuda' if torch.cuda.is_available() else 'cpu'",
    ],
    ids=lambda text: text[-45:],
)
def test_empty_fields_start_up_noise_and_a_bug_on_the_cpu_tie_it_to_nothing(text):
    assert read(text).device == ""


@pytest.mark.parametrize(
    ("title", "text", "system"),
    [
        ("Saving fails on Windows", "", "Windows"),
        ("", "It only happens on macOS.", "macOS"),
        ("", "OS: Windows 11\n\nThe same script is fine on Linux.", "Windows"),
        ("", "PermissionError: [WinError 32] The file is in use", "Windows"),
        ("Saving fails on Windows", "It fails on Ubuntu too.", ""),
        ("Saving fails on Windows and Linux", "", ""),
        ("Overlapping windows are dropped", "", ""),
        ("", 'OS: Windows 10\nFile "C:\\env\\lib\\site-packages\\keras\\a.py", line 3', ""),
        ("", "It fails on my Mac.", ""),
    ],
)
def test_a_system_counts_only_if_the_bug_is_particular_to_it(title, text, system):
    assert read(text, title).system == system


LEGACY = {"TF_USE_LEGACY_KERAS": "1"}


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("$ TF_USE_LEGACY_KERAS=1 python bug.py", LEGACY),
        ("Run:\n```\nexport TF_USE_LEGACY_KERAS=1\nexport LD_PRELOAD=a.so\n```", LEGACY),
        ("With `TF_USE_LEGACY_KERAS=1` it crashes.", LEGACY),
        ("It fails when TF_USE_LEGACY_KERAS is set to 1.", LEGACY),
        (
            "It fails with JAX_ENABLE_X64=1, and is fine with JAX_ENABLE_X64=0.",
            {"JAX_ENABLE_X64": "1"},
        ),
        ('TF_XLA_FLAGS="--tf_xla_auto_jit=2" python a.py', {"TF_XLA_FLAGS": "--tf_xla_auto_jit=2"}),
        ("Setting TF_USE_LEGACY_KERAS=1 fixes it.", {}),
        ("If I set TF_USE_LEGACY_KERAS=1, the error goes away.", {}),
        ("As a workaround:\n```\nexport TF_USE_LEGACY_KERAS=1\n```", {}),
        ("To turn them off, set the environment variable `TF_ENABLE_ONEDNN_OPTS=0`.", {}),
        ("os.environ['TF_USE_LEGACY_KERAS'] = '1'", {}),
        ("export TF_USE_LEGACY_KERAS=$(id)\nexport XLA_FLAGS=--xla_dump_to=/tmp/a", {}),
    ],
    ids=short,
)
def test_only_known_variables_with_plain_values_that_the_bug_needs_are_taken(text, variables):
    assert read(text).variables == variables


WORDS = (
    "keras tf jax backend GPU CPU Windows 2.16 3 v1.12.1-9-gabcde 0.4.1rc .dev + - = : , . ( ) | "
    "|-| \n ### version nightly not but and from to works fails downgrade \x00 ٣ İ ſ K / \\"
    " <!-- ``` >"
)


@settings(max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=30), st.sampled_from(["", " "]))
def test_no_text_crashes_the_reader_or_puts_a_thing_on_both_sides(words, glue):
    setup = read(glue.join(words), glue.join(words[:6]))
    assert not {str(m) for m in setup.failing} & {str(m) for m in setup.working}
    assert not set(setup.failing_backends) & set(setup.working_backends)


def test_an_empty_thread_says_nothing():
    assert read("") == setup_of(Thread("", ())) == Setup()


def test_versions_after_a_huge_log_are_still_read():
    log = "Epoch 1: the step went by and nothing at all came of it\n" * 40_000
    assert [str(m.version) for m in read(log + "Keras 3.4.1").failing] == ["3.4.1"]


@pytest.mark.parametrize(
    "sentence",
    [
        "I don't have a GPU.",
        "The script doesn't need a GPU.",
        "The bug is not GPU specific.",
        "This isn't a GPU issue.",
        "The error is not specific to the GPU.",
        "The crash has nothing to do with the GPU.",
    ],
)
def test_a_gpu_that_is_ruled_out_is_not_needed(sentence):
    assert not read(sentence).device


@pytest.mark.parametrize(
    "text",
    [
        "For now I use TF_USE_LEGACY_KERAS=1.",
        "With TF_USE_LEGACY_KERAS=1 the model loads.",
        "Setting TF_USE_LEGACY_KERAS=1 makes no difference.",
        "Running with TF_ENABLE_ONEDNN_OPTS=0 gives the right answer.",
        "TF_ENABLE_ONEDNN_OPTS=0 python a.py\nTF_ENABLE_ONEDNN_OPTS=1 python a.py",
    ],
)
def test_a_variable_that_may_hide_the_bug_is_not_set(text):
    assert not read(text).variables


def test_what_is_said_of_something_else_is_not_taken_for_the_setup():
    assert not read("In PyTorch this raises an error, but Keras accepts 0.").failing_backends
    assert not read("I use Python 3.11 and it fails on 3.12 too.").failing
    assert not read("It is not only on Windows.").system
