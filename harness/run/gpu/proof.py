"""Proving that a framework computes on a GPU, since most fall back to the CPU in silence."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.envs.lock import Lock
from harness.envs.once import Once
from harness.errors import Unavailable
from harness.files import digest
from harness.frameworks import cuda
from harness.run.gpu.devices import allotted, take_slots
from harness.run.observation import GpuFacts, Observation
from harness.run.request import Request
from harness.run.runner import ForwardingRunner, Gpu, Runner
from harness.text import decode, listed

# An old build on a newer GPU can spend half an hour compiling PTX. It does so here, into a cache
# that cells share, and not within a cell's time-out.
PROOF_SECONDS = 2700


class _NotProved(Unavailable):
    """The proof ran, and the framework did not compute on the GPU."""


class ProvingRunner(ForwardingRunner):
    """Gives each GPU cell its GPUs, and first proves that its framework can compute on them."""

    def __init__(self, inner: Runner, guards: Path) -> None:
        super().__init__(inner)
        self._guards = guards
        self._gpus: Once[list[Gpu]] = Once(remember=Unavailable)
        self._proofs: Once[GpuFacts] = Once(remember=_NotProved)

    def gpus(self) -> Sequence[Gpu]:
        return self._gpus.get("gpus", lambda: allotted(self._inner.gpus()))

    def identity(self, lock: Lock, device: str) -> Sequence[str]:
        gpus = self.gpus() if device == "gpu" else ()
        hardware = sorted({f"{gpu.model} {gpu.driver}" for gpu in gpus})
        return [*self._inner.identity(lock, device), *hardware]

    def run(self, request: Request) -> Observation:
        if request.device != "gpu":
            return self._inner.run(request)
        if request.backend not in cuda.PROOFS:
            backends = listed(list(cuda.PROOFS))
            raise Unavailable(f"a GPU can be proved only on the {backends} backends")
        if request.gpus > len(self.gpus()):
            raise Unavailable(f"needs {request.gpus} GPUs, and there are {len(self.gpus())}")
        with take_slots(self.gpus(), request.gpus, self._guards, lambda: self.stopped) as taken:
            request = replace(request, gpu_ids=tuple(gpu.id for gpu in taken))
            facts = self._proof(request, taken[0])
            return self._inner.run(request).replace(gpu=facts)

    def _proof(self, request: Request, gpu: Gpu) -> GpuFacts:
        """The facts of the GPU, from one proof for each environment. Raises Unavailable."""
        # With the cell's own variables, since one of them may be what hides the GPU.
        key = digest([request.lock.digest, request.backend, request.variables, gpu.id])
        return self._proofs.get(
            key, lambda: _read_proof(self._inner.run(_proof_request(request)), request, gpu)
        )


def _proof_request(request: Request) -> Request:
    """The cell's request, with a small computation on the GPU in place of its script."""
    return replace(
        request,
        script="proof.py",
        files={"proof.py": (cuda.DRIVER_CHECK + cuda.PROOFS[request.backend]).encode()},
        args=(),
        variables=request.variables | cuda.PROOF_VARIABLES,
        timeout_seconds=PROOF_SECONDS,
        collect=False,
    )


def _read_proof(trial: Observation, request: Request, gpu: Gpu) -> GpuFacts:
    proved = re.search(rb"^PROVED cuda=(\S*) cudnn=(\S*)$", trial.stdout, re.MULTILINE)
    if not proved or trial.ending.status != 0:
        raise _NotProved(f"{request.backend} does not compute on the GPU: {_why_not(trial)}")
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
    """The reason that a proof failed, in the words of the CUDA loader if it gave any."""
    log = decode(trial.stderr)
    complaints = (re.search(pattern, log) for pattern in cuda.LOADER_COMPLAINTS)
    fallback = (
        trial.seen.exception or f"the trial ended by {trial.ending.signal or trial.ending.how}"
    )
    reason = next((match[0] for match in complaints if match), str(fallback))
    return " ".join(reason.split())[:250]
