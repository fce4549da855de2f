"""Gives a forked cell the sandbox that bubblewrap gives a fresh one.

The parent's own sandbox has the system, the environment and no more. What is left to do here is
to isolate the cell from the parent and its other cells, and then to drop the capabilities for that.
"""

import ctypes
import fcntl
import os
import socket
import struct

# A PyDLL keeps the interpreter's lock, which a fork needs.
_LIBC = ctypes.PyDLL(None, use_errno=True)

_NEW_MOUNTS, _NEW_IPC, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x8000000, 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
_REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 0x20, 0x1000, 0x4000, 0x40000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_DROP_FROM_BOUNDING_SET = 24
_CAPABILITIES_VERSION = 0x20080522


def _call(name: str, *arguments: object) -> int:
    result = int(getattr(_LIBC, name)(*arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), name + " failed")
    return result


def fork() -> int:
    """Fork without the hooks that packages register, which a fresh process would not run.

    With one thread, and the same process id in the new namespace, Python has nothing to repair.
    """
    return _call("fork")


def own_the_process_ids() -> None:
    """Continue in a PID namespace of our own, since only root may re-enter bubblewrap's."""
    _call("unshare", _NEW_PIDS)
    if fork():
        os.wait()
        os._exit(0)


def fork_as_process_1() -> int:
    """Fork the first process of a new PID namespace, in one step: each fork copies page tables."""
    with open("/proc/self/ns/pid", "rb") as own:
        _call("unshare", _NEW_PIDS)
        child = fork()
        if child:
            _call("setns", own.fileno(), _NEW_PIDS)
    return child


def _mount(source: str, target: str, flags: int, kind: bytes = b"", options: bytes = b"") -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), options)


def enter(root: str, cell: str, under_tmp: "list[str]") -> None:
    """Move a process 1 into its other namespaces, with the folder `cell` in place of `root`."""
    _call("unshare", _NEW_MOUNTS | _NEW_IPC | _NEW_NETWORK)
    _mount("", "/", _RECURSIVE | _PRIVATE)
    own, harmless = os.path.join(root, cell), _NO_SUID | _NO_DEVICES | _NO_EXEC
    for folder in under_tmp:
        _mount(folder, own + "/system" + folder[len("/tmp") :], _BIND | _RECURSIVE)
    _mount(own + "/system", "/tmp", _BIND | _RECURSIVE)
    _mount(own, root, _BIND)
    os.chdir(root)
    _mount("tmpfs", "/dev/shm", _NO_SUID | _NO_DEVICES, b"tmpfs", b"mode=0755")
    _mount(
        "devpts", "/dev/pts", _NO_SUID | _NO_EXEC, b"devpts", b"newinstance,ptmxmode=0666,mode=620"
    )
    _mount("proc", "/proc", harmless, b"proc")
    # Root could still write the kernel's settings without capabilities, since it owns the files.
    for path in filter(
        os.path.exists, ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")
    ):
        _mount(path, path, _BIND | _RECURSIVE)
        _mount("", path, _REMOUNT | _BIND | _READ_ONLY | harmless)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    _drop_capabilities()


def _drop_capabilities() -> None:
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in range(int(last.read()) + 1):
            _call("prctl", _DROP_FROM_BOUNDING_SET, *map(ctypes.c_ulong, (capability, 0, 0, 0)))
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITIES_VERSION, 0))
    _call("capset", header, bytes(24))
