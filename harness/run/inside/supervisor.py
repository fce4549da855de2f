"""Runs one script to its end, inside the sandbox or container, and leaves no process behind.

From outside a sandbox, an abort looks like an exit status, and CPU time and memory cannot be
seen. So this is the script's parent. It is handed a job on stdin and answers on stdout in
frames: a kind, a length, and that many bytes. When stdin closes, the harness has gone or wants
the cell stopped.
"""

import os
import resource
import select
import signal
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

POLL_SECONDS = 0.05
BATCH_SECONDS = 0.02
MAX_NOTE_BYTES = 2000000
MAX_LAST_READS = 64
BACKDATED_SECONDS = 10
NEARLY_FULL_BYTES = 1000000
LINUX = sys.platform == "linux"


def send(kind: bytes, data: bytes) -> None:
    """Write one frame to the harness."""
    rest = memoryview(kind + len(data).to_bytes(4, "big") + data)
    while rest:
        rest = rest[os.write(1, rest) :]


def read(path: str, limit: int = -1) -> bytes:
    """A file's bytes, or none if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return b""


def stamp_of(path: "str | bytes") -> "tuple[int, int, int]":
    """What changes when a file is written, even with the same bytes."""
    facts = os.stat(path)
    return facts.st_mtime_ns, facts.st_size, facts.st_ino


def lay_out(job: "Any") -> None:
    """Make the cell's folders, files and links."""
    for name in ("work", "home", "tmp", "probe"):
        os.makedirs(os.path.join(job["root"], name), exist_ok=True)
    job["given"] = {}
    files = job.pop("files")
    moment = time.time() - BACKDATED_SECONDS - len(files) / 1000
    for name, data in files.items():
        path = os.path.join(os.fsencode(job["root"]), name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not name.endswith(b"/"):
            with open(path, "wb") as file:
                file.write(data)
            if job["collect"]:
                # Dated back, so that a write shows however coarse the clock is. Each is a little
                # later than the last, so that a copy which keeps its time shows too.
                moment += 0.001
                os.utime(path, (moment, moment))
                job["given"][path] = stamp_of(path), hash(data)
    for name in job["executables"]:
        os.chmod(os.path.join(os.fsencode(job["root"]), name), 0o755)
    for name, target in job["links"].items():
        path = os.path.join(job["root"], name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.makedirs(target, exist_ok=True)
        os.symlink(target, path)


def in_environment(patterns: "Iterable[str]") -> "list[bytes]":
    """The paths below the environment that match these patterns."""
    from glob import escape, glob

    environment = escape(os.path.dirname(os.path.dirname(sys.executable)))
    return [os.fsencode(f) for p in patterns for f in sorted(glob(os.path.join(environment, p)))]


def point_at_cuda(job: "Any") -> None:
    """Put the environment's CUDA folders in the cell's variables. Only here can they be listed."""
    for name, (first, patterns, last) in job["search_paths"].items():
        path = b":".join(filter(None, [first, *in_environment(patterns), last]))
        if path:
            job["variables"][name] = path
    for folder in in_environment([job["xla_data"]]) if job["xla_data"] else ():
        job["variables"][b"REPRO_MATRIX_XLA_DATA"] = folder


def cached_kernels(job: "Any") -> "set[bytes]":
    """The files in the driver's cache of compiled kernels. Its size says nothing once full."""
    if not job["kernel_cache"]:
        return set()
    cache = os.path.join(os.fsencode(job["root"]), b"work", job["variables"][b"CUDA_CACHE_PATH"])
    return {os.path.join(folder, name) for folder, _, names in os.walk(cache) for name in names}


def adopt_orphans() -> None:
    """Become a subreaper, so that a process that outlives its parent is still our descendant."""
    if LINUX and os.getpid() != 1:
        import ctypes

        set_child_subreaper = 36
        ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)


def prepare_process(job: "Any") -> None:
    """Give the script's process its own session, folder and limits, before it starts."""
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.chdir(os.path.join(job["root"], "work"))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if LINUX and job["data_limit"] and resource.getrlimit(resource.RLIMIT_DATA)[1] == -1:
        resource.setrlimit(resource.RLIMIT_DATA, (job["data_limit"], job["data_limit"]))


def start(job: "Any", fork: "Callable[[], int]") -> "tuple[int, dict[int, bytes]]":
    """Fork the script's process. Returns its id (0 in it), and the pipes of its output."""
    (out, out_end), (err, err_end) = os.pipe(), os.pipe()
    pid = fork()
    if not pid:
        os.dup2(out_end, 1)
        os.dup2(err_end, 2)
        os.close(out)
        os.close(err)
        prepare_process(job)
    os.close(out_end)
    os.close(err_end)
    return pid, {out: b"o", err: b"e"}


def process_table() -> "list[tuple[int, int, int, int]]":
    """The id, parent, group and resident bytes of every living process."""
    if not LINUX:
        with os.popen("/bin/ps -axo stat=,pid=,ppid=,pgid=,rss=") as listing:
            rows = [line.split() for line in listing if not line.startswith("Z")]
        return [(int(r[1]), int(r[2]), int(r[3]), int(r[4]) * 1024) for r in rows]
    table = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        fields = read("/proc/" + name + "/stat").rpartition(b")")[2].split()
        # A zombie with more than one thread is a process whose main thread alone has ended.
        if fields and (fields[0] != b"Z" or int(fields[17]) > 1):
            resident = int(fields[21]) * resource.getpagesize()
            table.append((int(name), int(fields[1]), int(fields[2]), resident))
    return table


def descendants(script: int, known: "dict[int, int]") -> "dict[int, int]":
    """Resident bytes by process. macOS cannot adopt orphans, so there `known` ones count too."""
    table = process_table()
    ancestors = {os.getpid(), script} if LINUX else {script, *known}
    found = {}  # type: dict[int, int]
    while True:
        more = {
            pid: resident
            for pid, parent, group, resident in table
            if pid not in found
            and pid != os.getpid()
            and (pid in ancestors or parent in ancestors or group == script)
        }
        if not more:
            return found
        found.update(more)
        ancestors.update(more)


def memory_in_use(processes: "dict[int, int]", cap: int) -> int:
    """The bytes that the processes use together. It is exact only where it might pass the cap."""
    total = sum(processes.values())
    if total <= cap or len(processes) == 1:
        return total
    # Forked workers share most of their pages, which must be counted once.
    shares = (read("/proc/%d/smaps_rollup" % pid).partition(b"\nPss:")[2] for pid in processes)
    return sum(
        int(share.split()[0]) * 1024 if share else resident
        for share, resident in zip(shares, processes.values())
    )


def memory_in_files() -> int:
    """The bytes in a sandbox's or container's own /dev/shm, which count for no process."""
    if os.getpid() != 1 or not os.path.isdir("/dev/shm"):
        return 0
    shared = os.statvfs("/dev/shm")
    return (shared.f_blocks - shared.f_bfree) * shared.f_frsize


def kill(target: int) -> None:
    """Kill a process or group, if it is still there."""
    try:
        os.kill(target, signal.SIGKILL)
    except OSError:
        pass


def kill_all(script: int, known: "dict[int, int]") -> None:
    """Kill the script and all its descendants, until none is left."""
    while True:
        # One call reaches even a fork bomb: in all of our namespace, or else in the script's group.
        kill(-1 if os.getpid() == 1 else -script)
        known = descendants(script, known)
        if not known:
            return
        for pid in known:
            kill(pid)
        time.sleep(0.001)


def reap_all(script: int) -> None:
    """Wait until we have no child: a process that keeps forking can slip past a listing."""
    try:
        while LINUX:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                kill_all(script, {})
    except ChildProcessError:
        pass


def forward(pipes: "dict[int, bytes]", ready: "list[int]") -> None:
    """Send on what has come through the script's pipes."""
    for pipe in set(ready) & set(pipes):
        data = os.read(pipe, 1 << 16)
        if data:
            send(pipes[pipe], data)
        else:
            del pipes[pipe]


def kernel_oom_kills() -> bytes:
    """The kernel's count of the processes that it has killed for want of memory."""
    return read("/proc/vmstat").partition(b"\noom_kill ")[2].partition(b"\n")[0]


def supervise(job: "Any", script: int, pipes: "dict[int, bytes]", woken: int) -> "Any":
    """Forward output and enforce the limits until the script ends. Returns how it ended."""
    began = next_look = time.monotonic()
    known = {}  # type: dict[int, int]
    stopped_for, peak, oom_kills = None, 0, kernel_oom_kills()
    try:
        while True:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            now = time.monotonic()
            if pid == script:
                break
            if now - began > job["timeout"]:
                stopped_for = "timeout"
            elif now > next_look + POLL_SECONDS:
                known, next_look = descendants(script, known), now
                peak = max(peak, memory_in_use(known, job["memory"]), memory_in_files())
                stopped_for = "memory" if peak > job["memory"] else None
            if stopped_for:
                kill_all(script, known)
                _, status, usage = os.wait4(script, 0)
                break
            ready = select.select([0, woken, *pipes], [], [], 0 if pid else POLL_SECONDS)[0]
            if 0 in ready:
                sys.exit("the cell was stopped")
            if woken in ready:
                os.read(woken, 4096)
            forward(pipes, ready)
            if job["case_log"]:
                # pytest prints a dot for each test, and to forward each alone costs much.
                select.select([0, woken], [], [], BATCH_SECONDS)
    finally:
        kill_all(script, known)
        reap_all(script)
    peak = max(peak, usage.ru_maxrss * (1024 if LINUX else 1))
    # Whether a brief peak passed the cap must not depend on when we looked.
    if not stopped_for and peak > job["memory"]:
        stopped_for = "memory"
    killed_by = os.WTERMSIG(status) if os.WIFSIGNALED(status) else None
    disk = os.statvfs(job["root"])
    return {
        "stopped_for": stopped_for,
        "status": None if killed_by else os.WEXITSTATUS(status),
        "signal": next((s.name for s in signal.Signals if s == killed_by), killed_by),
        "kernel_oom": killed_by == signal.SIGKILL and kernel_oom_kills() != oom_kills,
        "disk_full": disk.f_bavail * disk.f_frsize < NEARLY_FULL_BYTES,
        "wall_seconds": now - began,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_memory_bytes": peak,
    }


def is_as_given(path: str, given: "dict[bytes, tuple[object, int]]") -> bool:
    """Whether a file was there before the script, which has not written to it."""
    stamp, contents = given.get(os.fsencode(path), (None, 0))
    # A script can put a file's time back, so its bytes count too.
    return stamp == stamp_of(path) and contents == hash(read(path))


def send_files(work: str, limit: int, given: "dict[bytes, tuple[object, int]]") -> None:
    """Send the files that the script wrote in its working folder, up to `limit` bytes."""
    for folder, _, names in os.walk(work):
        for path in (os.path.join(folder, name) for name in names):
            is_file = os.path.isfile(path) and not os.path.islink(path)
            if is_file and not is_as_given(path, given):
                limit -= os.path.getsize(path)
                if limit < 0:
                    sys.exit("the files that the script wrote are too large to hand on")
                send(b"f", os.fsencode(os.path.relpath(path, work)) + b"\0" + read(path))


def send_case_log(probe: str, limit: int) -> None:
    """Send the log of a file's tests, and the output that pytest still held if it died."""
    for kind, name in ((b"o", "stdout"), (b"e", "stderr")):
        send(kind, read(os.path.join(probe, name), limit))
    send(b"t", read(os.path.join(probe, "cases"), limit))


def run(job: "Any", fork: "Callable[[], int]") -> bool:
    """Fork and supervise the script. Returns true in its process, and false here at the end."""
    # A script that signals its parent must not end it. These are blocked until they have handlers.
    handled = (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, handled)
    kernels = cached_kernels(job)
    script, pipes = start(job, fork)
    if not script:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return True
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in handled:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, handled)
    ending = supervise(job, script, pipes, woken)
    ending["compiled_kernels"] = bool(cached_kernels(job) - kernels)
    # Counted, not timed: a slow reader must lose nothing, and a stray writer must not hold us.
    for _ in range(MAX_LAST_READS):
        forward(pipes, select.select(list(pipes), [], [], 0)[0])
    send(b"p", read(os.path.join(job["root"], "probe", "notes"), MAX_NOTE_BYTES))
    if job["case_log"]:
        send_case_log(os.path.join(job["root"], "probe"), job["case_log"])
    if job["collect"]:
        send_files(os.path.join(job["root"], "work"), job["collect"], job["given"])
    send(b"x", ascii(ending).encode())
    return False


def start_python(job: "Any") -> None:
    """Replace this process with a new Python that runs the script."""
    try:
        os.execve(sys.executable, [os.fsencode(sys.executable), *job["args"]], job["variables"])
    except BaseException as error:
        os.write(2, str(error).encode())
    os._exit(127)


def reset_signals() -> None:
    """Undo what the harness's process ignores or blocks, which every child would inherit.

    An idle notebook ignores SIGINT, and `nohup` ignores SIGHUP. No result may depend on that.
    """
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    # Every Python ignores these two by itself.
    for number in set(signal.Signals) - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def main(job: "Any") -> None:
    """Run one job in a new Python."""
    reset_signals()
    lay_out(job)
    point_at_cuda(job)
    if job["unsupervised"]:
        prepare_process(job)
    else:
        adopt_orphans()
        if not run(job, os.fork):
            os._exit(0)
    start_python(job)
