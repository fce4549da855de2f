"""A report's scripts on disk, each with a header, so that `run` and `bisect` take them as is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from harness.files import write_atomically
from harness.frameworks.usage import Usage
from harness.intake.readings.reading import Reading
from harness.intake.thread import Thread
from harness.spec.header_writing import Setting, header_text
from harness.spec.neighbours.gather import Neighbours
from harness.spec.repro import Repro
from harness.spec.script import load_repro
from harness.spec.source import packages_of, read_code
from harness.text import one_line, shortened
from harness.triage.limits import CELL_SECONDS
from harness.triage.sighting import Sighting

MAX_TITLE = 200


@dataclass(frozen=True, eq=False)
class Script:
    """One reading of a report, made ready for one backend."""

    path: Path
    reading: Reading
    backend: str
    repro: Repro
    # Set once it has been seen to show the bug. Its symptom is then in the header.
    sighting: Sighting | None = None


def usage_of(reading: Reading, variables: Mapping[str, str]) -> Usage:
    """The packages that a reading uses. Only known ones count, whatever it imports."""
    return Usage.of(reading.code, packages_of(read_code(reading.code).imports), variables)


class Scripts:
    """Writes one report's scripts: NAME.py, NAME-2.py and so on, in the folder NAME."""

    def __init__(self, thread: Thread, variables: Mapping[str, str], folder: Path) -> None:
        self._thread = thread
        self._variables = variables
        self._folder = folder
        self._written: dict[tuple[str, str], Script] = {}

    def of(self, reading: Reading, backend: str) -> Script:
        """The script of a reading, which is written when it is first asked for."""
        key = reading.code, backend
        if key not in self._written:
            number = f"-{len(self._written) + 1}" if self._written else ""
            path = self._folder / f"{self._folder.name}{number}.py"
            self._written[key] = self._write(path, reading, backend, None)
        return self._written[key]

    def with_symptom(self, script: Script, sighting: Sighting) -> Script:
        """The script with the symptom in its header, and with any lines that the symptom needs."""
        reading = script.reading
        if sighting.code:
            reading = replace(reading, code=sighting.code, edits=(*reading.edits, *sighting.edits))
        path = self.of(reading, script.backend).path
        return self._write(path, reading, script.backend, sighting)

    def keep(self, script: Script) -> None:
        """Make this the version of the script that is on disk, and that `of` gives."""
        self._written[script.reading.code, script.backend] = script
        write_atomically(script.path, script.repro.source)

    def _write(
        self, path: Path, reading: Reading, backend: str, sighting: Sighting | None
    ) -> Script:
        about: dict[str, Setting] = {
            "title": shortened(one_line(self._thread.title), MAX_TITLE),
            "upstream": self._thread.url,
            "timeout": CELL_SECONDS,
            "env": self._variables,
        }
        tables = {
            "tool.repro": {key: value for key, value in about.items() if value},
            "tool.repro.symptom": sighting.symptom.model_dump(exclude_defaults=True)
            if sighting
            else {},
        }
        dependencies = usage_of(reading, self._variables).dependencies(backend)
        header = header_text({"dependencies": dependencies}, tables)
        write_atomically(path, f"{header}\n{reading.code}")
        facts = read_code(reading.code)
        # No file comes along, whatever paths a stranger's script names.
        alone = Neighbours({}, [], facts.imports, facts.own_backend, {}, [])
        return Script(path, reading, backend, load_repro(path, neighbours=alone), sighting)
