"""The inputs whose hashes are pinned, and how each hash is read from the files of a run.

A case's text is its name in the recording. To add one, see the fixture's README.md.
"""

import json

from released.internals import lock_digest
from released.replay import add_gpu, launch

STEPS = "plain.py --env old --write save --read load"

# What the selection is made of: the scripts, and eleven flags.
SELECTIONS = [
    "run",
    "nightly",
    "nightly --env old",
    "nightly --profile default --check",
    "nightly --device cpu",
    "run lost_shape",
    "run repros/lost_shape.py",
    "run ./repros/../repros/lost_shape.py",
    "run lost_shape lost_shape",
    "run lost_shape save_load",
    "run save_load lost_shape",
    "run repros",
    "run repros/",
    "run .",
    "run plain.py",
    "run link.py",
    "run dotted.name.py",
    "run größe.py",
    "run --profile default",
    "run --profile gpu",
    "run lost_shape --profile default",
    "run --profile default --env keras==3.5.0",
    "run --env old",
    "run --env old --env old",
    "run --env old --env latest",
    "run --env latest --env old",
    "run --env 'keras==3.6.0 tensorflow==2.17.0'",
    "run --env 'Keras == v3.6.0, tf=2.17.0'",
    "run --env requirements.txt",
    "run --env ./requirements.txt",
    "run --env image:tensorflow/tensorflow:2.1.0",
    "run --sweep keras",
    "run --sweep 'keras>=3.6,<3.8'",
    "run --sweep 'Keras <3.8 >= v3.6'",
    "run --sweep 'keras[b,a]==3.*'",
    "run --sweep tf>=2.18",
    "run --sweep keras>=3.7 --env tensorflow==2.17.0",
    "run --sweep keras>=3.7 --profile default",
    "run --as-of 2024-12-01",
    "run --as-of 20241201",
    "run --as-of today",
    "run --as-of TODAY",
    "run --python 3.11",
    "run --python py3.11",
    "run --python 3.10.4",
    "run --backend tensorflow",
    "run --backend TF",
    "run --env old --backend jax --backend tensorflow",
    "run --env old --backend tensorflow --backend jax --backend jax",
    "run --device cpu",
    "run --device GPU",
    "run --device gpu --device cpu --device cpu",
    "run --variant explicit",
    "run --variant 'ex*' --variant default",
    "run --cell lost_shape/default/old/tensorflow/cpu",
    "run --cell 'save*' --cell '*/old/*'",
    "run --cell 'save_load/*/from:latest'",
    f"run {STEPS}",
    f"run {STEPS} --writer latest",
    f"run {STEPS} --writer old --writer keras==3.5.0",
    "run --reference old",
    "run --reference TF",
    "run --reference cpu --reference old --reference jax",
    f"run save_load {STEPS} --profile default --sweep keras>=3.7 --as-of 2025-02-01 --python 3.11"
    " --backend tf --device cpu --variant default --cell '*' --writer old --reference cpu",
    # No other flag is part of it.
    "run --set A=1 --set KERAS_HOME=/data --timeout 1.5s --memory 1.5GiB --network",
    "run --symptom 'a|b' --nan-loss",
    "run --reference old --tolerance 1e-3,0 --compare weights",
    "run --matrix ./matrix.yaml --runner local --repeat 3 -j 1",
    "run --fresh --alone --rerun --refresh --strict --json --run-id tonight",
]
SELECTIONS_WITH_A_GPU = ["nightly --runner local", "nightly --runner local --device gpu"]

# Each runs its cells, which pins their keys, locks, scripts and experiments.
RUNS = [
    "run settings.py --env old",
    "run plain.py neighbours/main.py crlf.py latin.py größe.py --env old",
    "run plain.py --env frozen.txt --env requirements.txt --env keras==3.7.0 --as-of 2024-12-01",
    "run plain.py --env old --timeout 1.5s --memory 1.5GiB --network --symptom 'a|é' --nan-loss",
    "run settings.py --env old --variant variables --matrix variables.yaml --timeout 60"
    " --memory 500MB --set BOTH=flag --set KERAS_HOME=/data --set EMPTY= --set 'TEXT=a=b é'",
    "run plain.py --env old --write 'save \"a b\"' --read '' --writer latest --writer old",
    f"run {STEPS} --reference latest --reference cpu --tolerance 1e-3,0 --compare b --compare a",
    "run on_gpu.py --env torch==2.5.0 --device gpu --device cpu",
]

_SETTINGS = r"""
# /// script
# dependencies = ["keras"]
# [tool.repro]
# args = ["--shared"]
# [tool.repro.variants]
# wording = { about = "Changes no hash", role = "control", applies = { releases = "keras>=3" } }
# arguments = { args = ["b", "a é", 1, 2.5] }
# variables = { env = { Z = 1, BOTH = "header", OWN = "header" } }
# limits = { timeout = 30, network = true }
# streams = { symptom = { output = ["b", "a"], stdout = '\d+', stderr = "c" } }
# exception = { symptom = { exception = "ValueError: x", during-import = true } }
# signal = { symptom = { signal = "segv" } }
# hangs = { symptom = { timeout = true } }
# grows = { symptom = { memory = true } }
# metric = { symptom = { metric = "a < 2 * b", nan-loss = true } }
# steps = { steps = { write = ["save", 1], read = "load" } }
# reference = { reference = { environment = "latest" } }
# compared = { reference = { backend = "tf" }, tolerance = { rtol = 0, atol = 1 }, compare = "a" }
# ///
import keras
"""

_FILES = {
    "plain.py": "import keras\n",
    "dotted.name.py": "import keras\n",
    "größe.py": "import keras\nprint('größe')\n",
    "crlf.py": b"\xef\xbb\xbfimport keras\r\nprint(1)\r\n",
    "latin.py": b"# coding: latin-1\nimport keras\nprint('\xe9')\n",
    "settings.py": _SETTINGS,
    "on_gpu.py": "# /// script\n# [tool.repro.variants]\n# two = { gpus = 2 }\n# ///\nimport torch",
    "neighbours/main.py": """
        # /// script
        # [tool.repro]
        # files = ["declared/*"]
        # ///
        import keras, helper
        open("data/named.bin")
    """,
    "neighbours/helper.py": "import inner\n",
    "neighbours/inner/__init__.py": "",
    "neighbours/data/named.bin": b"\x00\xff",
    "neighbours/declared/table.csv": "a,b\n",
    "neighbours/unrelated.txt": "It is not part of the digest.\n",
    "frozen.txt": "keras==3.5.0\ntensorflow==2.17.0\n",
    "requirements.txt": "keras<3.7\n",
    "variables.yaml": """
        env: {BOTH: matrix, OWN: matrix, MATRIX: 1}
        environments: {old: keras==3.6.0 tensorflow==2.17.0}
    """,
}

_LOCK = {
    "python": "3.7",
    "platform": "linux-aarch64",
    "packages": {
        "tensorflow": {"version": "2.1.0", "hashes": ["sha256:bb", "sha256:aa"]},
        "absl-py": {"version": "0.9.0", "size": 104045, "released": "2019-12-17"},
    },
}
# The kinds of lock that no run here can make: they need conda-forge, Docker or another machine.
LOCKS = {
    "another platform": _LOCK,
    "fields that build nothing": _LOCK | {"as_of": "2020-01-12", "pinned": ["a"], "notes": ["b"]},
    "CUDA libraries": _LOCK | {"libraries": ["cudnn 7.6.*", "cudatoolkit 10.1.*"]},
    "an interpreter": _LOCK | {"interpreter": "/venv/bin/python", "contents": "0123abcd"},
    "an image": _LOCK | {"image": "tensorflow/tensorflow:2.1.0", "contents": "sha256:4567"},
}


def lock_digests():
    return {name: lock_digest(stored) for name, stored in LOCKS.items()}


def selection_hashes(project):
    """Each case runs as a shard that gets no cell, which writes a manifest and builds nothing."""
    _write_files(project)

    def selections(cases):
        outs = {case: project.path.parent / f"{len(cases)}-{n}" for n, case in enumerate(cases)}
        launch(project, *(f"{case} --shard 20/20 --out '{out}'" for case, out in outs.items()))
        return {case: _manifest(out)["selection"] for case, out in outs.items()}

    without_gpu = selections(SELECTIONS)
    add_gpu(project)
    return without_gpu | selections(SELECTIONS_WITH_A_GPU)


def run_hashes(project):
    """By case, then by kind of hash. Pruning is what puts the experiment hashes on disk."""
    _write_files(project)
    add_gpu(project)
    outs = {case: project.path / f"out-{number}" for number, case in enumerate(RUNS)}
    runs = [f"{case} --out {out.name}" for case, out in outs.items()]
    launch(project, *runs, *(f"prune --runs 1 --out {out.name}" for out in outs.values()))
    return {case: _hashes_in(out) for case, out in outs.items()}


def _write_files(project):
    for name, text in _FILES.items():
        project.write(name, text)
    (project.path / "link.py").symlink_to("plain.py")


def _manifest(out):
    [path] = out.glob("runs/*/manifest*.json")
    return json.loads(path.read_text())


def _hashes_in(out):
    manifest, [checkpoint] = _manifest(out), out.glob("history/*.json")
    [track] = json.loads(checkpoint.read_text())["tracks"].values()
    return {
        "key": {cell["id"]: cell.get("key") for cell in manifest["cells"]},
        "lock": {cell["id"]: cell.get("lock") for cell in manifest["cells"]},
        "repro": {name: repro["digest"] for name, repro in manifest["repros"].items()},
        "experiment": {
            cell: known["state"]["experiment"] for cell, known in track["known"].items()
        },
        "selection": manifest["selection"],
    }
