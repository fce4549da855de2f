"""Proving that a framework computes on a GPU, since most fall back to the CPU in silence."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.envs.lock import Lock
from harness.envs.once import Once
from harness.errors import Unavailable
from harness.files import digest
from harness.frameworks import cuda, proofs
from harness.run.gpu.compatibility import check_driver
from harness.run.gpu.devices import allotted, take_slots
from harness.run.gpu.kernels import KernelCache
from harness.run.observation import GpuFacts, Observation
from harness.run.request import Request
from harness.run.runner import ForwardingRunner, Gpu, Runner
from harness.text import decode, listed

# An old build on a newer GPU can spend half an hour compiling PTX.
PROOF_SECONDS = 2700
# Loading cuDNN's kernels takes several GB, which a cell with a low --memory may never need.
PROOF_MEMORY_BYTES = 8_000_000_000


class ProvingRunner(ForwardingRunner):
    """Gives each GPU cell its GPUs, and first proves that its framework can compute on them."""

    def __init__(self, inner: Runner, guards: Path) -> None:
        super().__init__(inner)
        self._guards = guards
        self._gpus: Once[list[Gpu]] = Once(remember=Unavailable)
        self._trials: Once[Observation] = Once()
        self._kernels = KernelCache(inner.run)

    def gpus(self) -> Sequence[Gpu]:
        return self._gpus.get("gpus", lambda: allotted(self._inner.gpus()))

    def identity(self, lock: Lock, device: str) -> Sequence[str]:
        gpus = self.gpus() if device == "gpu" else ()
        # This is asked before a build, so the refusal comes before the download.
        if gpus:
            check_driver(lock, gpus[0].driver)
        hardware = sorted({f"{gpu.model} {gpu.driver}" for gpu in gpus})
        return [*self._inner.identity(lock, device), *hardware]

    def run(self, request: Request) -> Observation:
        if request.device != "gpu":
            return self._inner.run(request)
        if request.backend not in proofs.PROOFS:
            backends = listed(list(proofs.PROOFS))
            raise Unavailable(f"a GPU can be proved only on the {backends} backends")
        if request.gpus > len(self.gpus()):
            raise Unavailable(f"needs {request.gpus} GPUs, and there are {len(self.gpus())}")
        check_driver(request.lock, self.gpus()[0].driver)
        with take_slots(self.gpus(), request.gpus, self._guards, lambda: self.stopped) as taken:
            request, gpu = replace(request, gpu_ids=tuple(gpu.id for gpu in taken)), taken[0]
            proof = self._passing_proof(request, gpu)
            facts = _read_facts(self._trial(proof, gpu), request, gpu)
            return self._kernels.run(request, proof, _key(proof, gpu)).replace(gpu=facts)

    def _passing_proof(self, request: Request, gpu: Gpu) -> Request:
        """The proof that shows the cell's CUDA stack to be sound. Raises Unavailable."""
        # With the cell's own variables, since one of them may hide the GPU, or be what finds it.
        proof = _proof_request(request)
        trial = self._trial(proof, gpu)
        if _proved(trial):
            return proof
        reason = f"{request.backend} does not compute on the GPU: {_why_not(trial)}"
        plain = _proof_request(replace(request, variables={}))
        if not _proved(self._trial(plain, gpu)):
            raise Unavailable(reason)
        # What the variables break on a sound stack may be the very bug, which the cell must show.
        if _reached(trial):
            return plain
        raise Unavailable(f"{reason} (it does without {listed(sorted(request.variables))})")

    def _trial(self, proof: Request, gpu: Gpu) -> Observation:
        """What a proof did. It runs once for each environment, set of variables and GPU."""
        return self._trials.get(_key(proof, gpu), lambda: self._inner.run(proof))


def _key(proof: Request, gpu: Gpu) -> str:
    return digest([proof.lock.digest, proof.backend, proof.variables, gpu.id])


def _proof_request(request: Request) -> Request:
    """The cell's request, with a small computation on the GPU in place of its script."""
    return replace(
        request,
        script="proof.py",
        files={"proof.py": (proofs.DRIVER_CHECK + proofs.PROOFS[request.backend]).encode()},
        args=(),
        variables=request.variables | proofs.PROOF_VARIABLES,
        timeout_seconds=PROOF_SECONDS,
        memory_bytes=max(request.memory_bytes, PROOF_MEMORY_BYTES),
        collect=False,
        tests=None,
    )


def _proved(trial: Observation) -> re.Match[bytes] | None:
    """The line with the versions of CUDA and cuDNN, if the proof passed."""
    line = re.search(rb"^PROVED cuda=(\S*) cudnn=(\S*)$", trial.stdout, re.MULTILINE)
    return line if trial.ending.status == 0 else None


def _reached(trial: Observation) -> bool:
    return proofs.REACHED.encode() in trial.stdout


def _read_facts(trial: Observation, request: Request, gpu: Gpu) -> GpuFacts:
    proved = _proved(trial)
    assert proved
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
    """The reason that a proof failed, in the words of CUDA or its loader if they gave any."""
    log = decode(trial.stderr)
    patterns = proofs.COMPUTE_COMPLAINTS if _reached(trial) else proofs.LOADER_COMPLAINTS
    complaints = (re.search(pattern, log) for pattern in patterns)
    fallback = (
        trial.seen.exception or f"the trial ended by {trial.ending.signal or trial.ending.how}"
    )
    reason = next((match[0] for match in complaints if match), str(fallback))
    return " ".join(reason.split())[:250]
