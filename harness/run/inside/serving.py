"""A parent after its imports: it reports what they did, and forks a supervisor for each cell."""

import marshal
import os
import resource
import socket

from . import inheritance, namespaces, supervisor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def write_facts(
    path: str, watch: inheritance.ImportWatch, compiled: "dict[str, str]", channel: int
) -> None:
    """Write down what the imports did, after a trial fork at which OpenBLAS ends its threads."""
    if not namespaces.fork():
        os._exit(0)
    os.wait()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    facts = {
        "reason_not_to_fork": watch.reason_not_to_fork(channel),
        "sought": watch.sought,
        "memory": memory,
        "compiled": compiled,
    }
    with open(path, "wb") as file:
        marshal.dump(facts, file, 4)


def fork_when_asked(channel: int) -> "tuple[bytes, list[int]]":
    """Fork for each request. Returns in the fork, with the request and its stdin and stdout."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, fileno=channel) as harness:
        harness.send(b"ready")
        # A parent that was started only to compile is never asked, and may not make namespaces.
        if harness.recv(1, socket.MSG_PEEK):
            namespaces.own_the_process_ids()
        while True:
            asked, extras, _, _ = harness.recvmsg(1 << 16, socket.CMSG_SPACE(8))
            if not asked:
                os._exit(0)
            streams = memoryview(extras[0][2]).cast("i").tolist()
            _reap()
            if not namespaces.fork_as_process_1():
                return asked, streams
            for stream in streams:
                os.close(stream)


def _reap() -> None:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass


def enter_cell(root: str, asked: bytes, streams: "list[int]", probe_parts: bytes) -> "Any":
    """Become a cell's supervisor: enter its sandbox, lay out its files, and return its job."""
    for target, stream in enumerate(streams):
        os.dup2(stream, target)
        os.close(stream)
    namespaces.enter(root, *marshal.loads(asked))
    with open(0, "rb", closefd=False) as stdin:
        job = marshal.load(stdin)
    if job["fresh"]:
        job["files"][b"probe/parts"] = probe_parts
    supervisor.lay_out(job)
    return job


def fork_the_script(job: "Any") -> None:
    """Start and supervise the script. Returns only in a script that goes on from the imports."""
    if supervisor.run(job, namespaces.fork):
        if job["fresh"]:
            supervisor.start_python(job)
        return
    # The answer is closed first, since freeing the imports' memory takes a while.
    os.close(1)
    os._exit(0)
