"""Around any runner: a GPU cell counts only if its framework was seen to compute on a GPU."""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.files import digest
from harness.frameworks import cuda
from harness.run.gpu.devices import Gpu, allotted, take_slots
from harness.run.observation import GpuFacts, Observation
from harness.run.request import Request, Runner
from harness.spec.environment import Environment

# An old build on a newer GPU can spend half an hour compiling PTX. It does so here, into a cache
# that cells share, and not within a cell's time-out.
PROOF_SECONDS = 2700


class ProvingRunner:
    def __init__(self, inner: Runner, guards: Path) -> None:
        self.platform = inner.platform
        self._inner = inner
        self._guards = guards
        self._proofs: dict[str, GpuFacts | Unavailable] = {}
        self._proving: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    @cached_property
    def _gpus(self) -> list[Gpu] | Unavailable:
        try:
            return allotted(self._inner.gpus())
        except Unavailable as error:
            return error

    def gpus(self) -> Sequence[Gpu]:
        if isinstance(self._gpus, Unavailable):
            raise self._gpus
        return self._gpus

    def identity(self, lock: Lock, device: str) -> Sequence[str]:
        gpus = self.gpus() if device == "gpu" else ()
        hardware = sorted({f"{gpu.model} {gpu.driver}" for gpu in gpus})
        return [*self._inner.identity(lock, device), *hardware]

    def run(self, request: Request) -> Observation:
        if request.device != "gpu":
            return self._inner.run(request)
        if request.backend not in cuda.PROOFS:
            raise Unavailable("a GPU can be proved only on the tensorflow, jax and torch backends")
        if request.gpus > len(self.gpus()):
            raise Unavailable(f"needs {request.gpus} GPUs, and there are {len(self.gpus())}")
        with take_slots(self.gpus(), request.gpus, self._guards, lambda: self.stopped) as taken:
            request = replace(request, gpu_ids=tuple(gpu.id for gpu in taken))
            facts = self._proof(request, taken[0])
            return self._inner.run(request).replace(gpu=facts)

    def _proof(self, request: Request, gpu: Gpu) -> GpuFacts:
        # With the cell's own variables, since one of them may be what hides the GPU.
        key = digest([request.lock.digest, request.backend, request.variables, gpu.id])
        with self._proving[key]:
            if key not in self._proofs:
                trial = replace(
                    request,
                    script="proof.py",
                    files={"proof.py": (cuda.DRIVER_CHECK + cuda.PROOFS[request.backend]).encode()},
                    args=(),
                    # A repro may have turned off the loader's reasons, or the proof's assertions.
                    variables=request.variables
                    | {"TF_CPP_MIN_LOG_LEVEL": "0", "PYTHONOPTIMIZE": ""},
                    timeout_seconds=PROOF_SECONDS,
                    collect=False,
                )
                self._proofs[key] = read_proof(self._inner.run(trial), request, gpu)
        if isinstance(proof := self._proofs[key], Unavailable):
            raise proof
        return proof

    def inspect(self, environment: Environment) -> Lock:
        return self._inner.inspect(environment)

    def download_size(self, locks: list[Lock]) -> int:
        return self._inner.download_size(locks)

    def prepare(self, lock: Lock) -> None:
        self._inner.prepare(lock)

    def seats(self, lock: Lock) -> int:
        return self._inner.seats(lock)

    @property
    def stopped(self) -> bool:
        return self._inner.stopped

    def stop(self) -> None:
        self._inner.stop()

    def close(self) -> None:
        self._inner.close()


def read_proof(trial: Observation, request: Request, gpu: Gpu) -> GpuFacts | Unavailable:
    proved = re.search(rb"^PROVED cuda=(\S*) cudnn=(\S*)$", trial.stdout, re.MULTILINE)
    if not proved or trial.ending.status != 0:
        return Unavailable(f"{request.backend} does not compute on the GPU: {_why_not(trial)}")
    versions = {"cuda": proved[1].decode(), "cudnn": proved[2].decode()}
    for name, prefix in cuda.VERSION_PACKAGES.items():
        for package, version in trial.seen.packages.items():
            if re.fullmatch(rf"{prefix}(-cu\d+)?", package):
                versions[name] = version
    for library in request.lock.libraries:
        name, _, version = library.partition(" ")
        versions[name.removesuffix("toolkit")] = version.removesuffix(".*")
    return GpuFacts(model=gpu.model, driver=gpu.driver, count=request.gpus, **versions)


def _why_not(trial: Observation) -> str:
    log = trial.stderr.decode(errors="replace")
    complaints = (re.search(pattern, log) for pattern in cuda.LOADER_COMPLAINTS)
    fallback = (
        trial.seen.exception or f"the trial ended by {trial.ending.signal or trial.ending.how}"
    )
    reason = next((match[0] for match in complaints if match), str(fallback))
    return " ".join(reason.split())[:250]
