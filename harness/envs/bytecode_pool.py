"""The pool of bytecode for one Python, in which each source text is compiled once.

Its files are named by the hash of their source, as a wheel's RECORD gives it. So two releases
share the bytecode of every file that did not change between them.
"""

import hashlib
import marshal
import os
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.envs.cache import Cache
from harness.envs.programs import Programs
from harness.files import locked, walk_files

COMPILING_SECONDS = 300
MOST_COMPILERS = 4
# A compiler takes longer to start than to get through fewer files than this.
FILES_FOR_A_COMPILER = 100

# It reads sources by name, and runs none. Their bytecode is checked by hash (PEP 552), and so fits
# any copy. A file that the compiler warns of gets none: that would hide the warning, and a log
# would depend on what the cache holds.
_COMPILE = """
import marshal, os, resource, sys, warnings
from importlib.util import MAGIC_NUMBER, source_hash
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, resource.getrlimit(resource.RLIMIT_DATA)[1]))
warnings.simplefilter("error", SyntaxWarning)
draft = ".draft-%d" % os.getpid()
for name, source in marshal.loads(sys.stdin.buffer.read()):
    try:
        code = marshal.dumps(compile(source, name, "exec", dont_inherit=True))
    except Exception:
        continue
    with open(draft, "wb") as file:
        file.write(MAGIC_NUMBER + bytes([0b11, 0, 0, 0]) + source_hash(source) + code)
    os.replace(draft, name)
"""


class BytecodePool:
    """The bytecode whose files bear `tag`, such as `cpython-311`.

    `python` finds the interpreter that compiles. That runs outside any sandbox, so it must be a
    base Python: a wheel can make an environment's own run its code, whatever the flags.
    What is `untrusted` goes into a folder apart, from which nothing else takes.
    """

    def __init__(
        self,
        cache: Cache,
        programs: Programs,
        python: Callable[[], Path],
        tag: str,
        *,
        untrusted: bool,
    ) -> None:
        self.tag = tag
        self._cache, self._programs, self._python = cache, programs, python
        names = [tag, *[f"{tag}-untrusted"] * untrusted]
        self._folders = [cache / "bytecode" / name for name in names]
        self._own = self._folders[-1]

    def listing(self) -> dict[str, Path]:
        """The folder that holds each file, by the file's name."""
        pooled: dict[str, Path] = {}
        for folder in reversed(self._folders):
            with suppress(OSError):
                pooled |= dict.fromkeys(os.listdir(folder), folder)
        return pooled

    def add(self, source: bytes, bytecode: Path) -> Path:
        """Keep the bytecode that an import has made, and return its path in the pool."""
        pooled = self._own / name_for(source)
        self._own.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.link(bytecode, pooled)
        return pooled

    def compile(self, sources: Iterable[bytes]) -> None:
        """Compile those of the sources that are not here yet, on several cores.

        One thread of one run does so at a time, so whoever waits finds its files done.
        """
        named = {name_for(source): source for source in sources}
        if not named.keys() - self.listing().keys():
            return
        guard = self._cache.guard(self.tag, "compile")
        with locked(guard, stopped=self._programs.is_stopped):
            lacking = sorted(named.keys() - self.listing().keys(), key=lambda n: len(named[n]))
            wanted = 1 + len(lacking) // FILES_FOR_A_COMPILER
            count = min(wanted, MOST_COMPILERS, os.cpu_count() or 1)
            shares = [
                [(name, bytes(named[name])) for name in lacking[n::count]] for n in range(count)
            ]
            with ThreadPoolExecutor(count) as threads:
                list(threads.map(self._compile, filter(None, shares)))

    def _compile(self, sources: list[tuple[str, bytes]]) -> None:
        self._own.mkdir(parents=True, exist_ok=True)
        command, given = (
            [str(self._python()), "-I", "-S", "-B", "-c", _COMPILE],
            marshal.dumps(sources, 4),
        )
        self._programs.run_for_bytes(
            command, {}, cwd=self._own, timeout=COMPILING_SECONDS, given=given
        )

    def has_imported(self, wheel: str) -> bool:
        """Whether an import has left the bytecode of this wheel, which is a name and a version."""
        return any((folder / f"{wheel}.imported").exists() for folder in self._folders)

    def mark_imported(self, wheel: str) -> None:
        self._own.mkdir(parents=True, exist_ok=True)
        (self._own / f"{wheel}.imported").touch()

    @contextmanager
    def turn_to_import(self, wheel: str) -> Iterator[None]:
        """A block for an import of this wheel. The first goes alone, and the others wait for it."""
        with ExitStack() as turn:
            if not self.has_imported(wheel):
                guard = self._cache.guard(f"{self.tag}-{wheel}", "import")
                turn.enter_context(locked(guard, stopped=self._programs.is_stopped))
            if self.has_imported(wheel):
                turn.close()
            yield


def name_for(source: bytes) -> str:
    """The name of a source's bytecode in a pool."""
    return urlsafe_b64encode(hashlib.sha256(source).digest()).rstrip(b"=").decode()


def drop_unused(pool: Path) -> None:
    """Remove the pool's files that no environment links to."""
    for path, stat in walk_files(pool):
        if stat.st_nlink == 1:
            Path(path).unlink(missing_ok=True)
