"""How a GPU or another accelerator shows in a bug report. Every repeat is bounded."""

import re

# An accelerator, or the libraries that drive one, in a sentence.
ACCELERATOR = re.compile(
    r"(?<![\w./-])(?i:(?:multi(?:ple)?[- ])?[GT]PUs?|CUDA|cuDNN|ROCm|MPS|NCCL|DirectML"
    r"|(?:tensorflow-|jax-|Apple )?Metal|(?:Mirrored|TPU)Strategy)(?![\w/]|\.\w)"
)
# A make or a model of one.
HARDWARE = re.compile(
    r"(?i)\b(?:NVIDIA|GeForce|Tesla|Quadro|Titan|Jetson|Radeon|[RG]TX ?A?\d{3,4}|\d{4} ?Ti"
    r"|[AHVP]100|H200|T4|L4|K80|A10G?|A[456]000|(?:tensorflow|jax)[-_]metal"
    r"|(?:CUDA|cuDNN|ROCm)(?: version)?[ :=v]{0,4}\d{1,2})\b"
)
# The label of a form's field that asks for one.
ACCELERATOR_FIELD = re.compile(r"(?i)^(?:GPU|CUDA|cuDNN|TPU|accelerator|graphics card)")

# Code that puts work on one.
USED_IN_CODE = re.compile(
    r"""(?i)(?:device(?:_scope|s)?\(|\.to\(|device ?= ?)["']/?(?:device:)?(?:gpu|tpu|cuda|mps)"""
    r"""[:\d]{0,3}["']\)?|\.cuda\(\)|\b(?:Mirrored|TPU)Strategy|TPUClusterResolver"""
    r"|\bCuDNN(?:LSTM|GRU)|raw_ops\.(?:Cudnn|Nccl)\w{1,30}|use_cudnn ?= ?True"
)
# Code that puts work on the CPU, and code that hides all else.
CPU_IN_CODE = re.compile(r"""(?i)\bdevice(?:_scope)?\(["']/?(?:device:)?cpu""")
HIDDEN_IN_CODE = re.compile(
    r"""CUDA_VISIBLE_DEVICES["'\] ]{0,4}[=,] ?(?:["']?-1["']?|""|'')"""
    r"""|set_visible_devices\(\[\]|JAX_PLATFORM(?:S|_NAME)["'\] ]{0,4}[=,] ?["']?cpu"""
)

# What only a failure or a warning on one writes in a log.
FAILED_IN_LOG = re.compile(
    r"\b(?:CUDA|CUDNN|CUBLAS|CUFFT|CUSOLVER)_(?:ERROR|STATUS)_\w{1,40}|CUDA (?:error|out of memory)"
    r"|\bCudnnRNN\w{0,20}|\bXLA_[GT]PU_JIT|device[:_/]{1,2}[GT]PU:\d|\b(?:cuda|mps):\d|GPU_\d_bfc"
    r"|\b(?:gpu|cuda|cudnn|nccl|tpu)_\w{1,40}\.(?:cc|h)\b|\bgraph_launch\.cc|\w\.cu(?:\.cc)?:\d"
    r"|/(?:service|backends)/gpu/|\b(?:GPU|TPU|MPS|cuDNN|ptxas|libdevice)\b"
)
# Lines that say that there is none, or that are written whether or not there is.
ABSENT_IN_LOG = re.compile(
    r"(?i)NO_DEVICE|no CUDA-capable|GPU will not be used|No GPU/TPU found|Skipping registering"
    r"|driver does not appear|cuda_diagnostics|falling back to cpu|Registered (?:devices|kernels)"
    r"|device='|dso_loader|CUDA-enabled jaxlib|would like to use Nvidia|NUMA"
)
# Lines that say only that there is one.
PRESENT_IN_LOG = re.compile(
    r"Created (?:TensorFlow )?device.{0,60}GPU:\d|Loaded cuDNN|Found device \d|platform CUDA"
    r"|Metal device set|PhysicalDevice\(name='/physical_device:GPU|Adding visible gpu|CudaDevice\("
)
