"""From what the user asked for to what uv is asked for: the builds, the day and the Python."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.envs.platforms import PYTHONS, minor
from harness.envs.release import Release, Releases
from harness.errors import Unavailable, nearest
from harness.frameworks import packages as known
from harness.spec.environment import TODAY, Environment
from harness.spec.requirements import Want, parse_want

# Long enough for companions that are uploaded a day late. Three months is already too long.
DAYS_AFTER_RELEASE = 4


@dataclass(frozen=True)
class Needs:
    """All that decides a lock, besides the index."""

    environment: Environment
    platform: str
    backend: str = known.NO_BACKEND
    device: str = "cpu"
    # From the script.
    dependencies: tuple[str, ...] = ()
    requires_python: str = ""


@dataclass(frozen=True)
class Recipe:
    requirements: tuple[str, ...]
    python: str
    # None means now.
    cutoff: date | None
    # The user's own pins, which may override another package's bound.
    pins: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    # Packages to which the cut-off does not apply.
    exempt: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # Whether tomorrow's answer may differ.
    floats: bool = False


@dataclass
class _Choice:
    """The releases chosen so far, by family."""

    needs: Needs
    releases: Releases
    cutoff: date | None = None
    chosen: dict[str, Release] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def pick(self, want: Want) -> Release:
        """The newest release that fits, as the build that suits the device."""
        candidates = self._candidates(want)
        installable = [self._build_of(want, release) for release in candidates[-50:]]
        pythons = {minor(p)} if (p := self.needs.environment.python) else self._open_pythons()
        release = next((r for r in reversed(installable) if r.pythons & pythons), None)
        if release is None:
            raise Unavailable(self._no_wheel(installable[-1], pythons))
        if release.version != candidates[-1].version and not release.version.is_devrelease:
            self.notes.append(f"{release} is taken: {self._no_wheel(installable[-1], pythons)}")
        self.chosen[want.family] = release
        return release

    def _open_pythons(self) -> set[str]:
        allowed = SpecifierSet(self.needs.requires_python)
        pythons = {p for p in PYTHONS if f"{p}.0" in allowed or f"{p}.99" in allowed}
        return pythons.intersection(*(release.pythons for release in self.chosen.values()))

    def _no_wheel(self, release: Release, pythons: set[str]) -> str:
        if not release.pythons:
            return f"{release} has no wheel for {self.needs.platform}"
        has, needs = (", ".join(sorted(s, key=Version)) for s in (release.pythons, pythons))
        return f"{release} is for Python {has}, and this environment needs {needs or 'another'}"

    def _candidates(self, want: Want) -> list[Release]:
        nightly = want.channel == "nightly" or ".dev" in (want.exact or "")
        name = known.nightly_of(want.name) if nightly else want.name
        listed = self.releases(name) or self.releases(known.CPU_BUILDS.get(name, name))
        if not listed:
            hint = nearest(name, known.KNOWN_PACKAGES - {name})
            raise Unavailable(f"the index has no package named {name!r}.{hint}")
        fitting = [release for release in listed if want.allows(release.version)]
        if want.exact:
            if not fitting:
                raise Unavailable(f"{name} has no release {want.exact}.{_closest(want, listed)}")
            return fitting
        prerelease = nightly or "nightly" in name
        fitting = [
            release
            for release in fitting
            if not release.yanked
            and (prerelease or not release.version.is_prerelease)
            and not (self.cutoff and release.uploaded and release.uploaded > self.cutoff)
        ]
        if not fitting:
            day = f" as of {self.cutoff}" if self.cutoff else ""
            raise Unavailable(f"no final release fits {want}{day}")
        return fitting

    def _build_of(self, want: Want, release: Release) -> Release:
        if self.needs.device != "cpu" or want.extras or release.name not in known.CPU_BUILDS:
            return release
        twins = self.releases(known.CPU_BUILDS[release.name])
        return next((t for t in twins if t.version == release.version and t.pythons), release)

    def python(self) -> str:
        if self.needs.environment.python:
            return self.needs.environment.python
        pythons = [python for python in PYTHONS if python in self._open_pythons()]
        if not pythons:
            raise Unavailable(f"no Python from 3.6 up fits {self.needs.requires_python}")
        day = self.cutoff or date.today()
        return next((python for python in pythons if PYTHONS[python] <= day), pythons[0])


def _closest(want: Want, listed: Sequence[Release]) -> str:
    try:
        asked = Version(want.exact or "")
    except ValueError:
        return ""
    finals = [r.version for r in listed if not r.version.is_prerelease] or [
        r.version for r in listed
    ]
    around = [v for v in finals if v < asked][-1:] + [v for v in finals if v > asked][:1]
    return f" Nearest: {', '.join(map(str, around))}."


def _wants(needs: Needs) -> tuple[list[Want], list[Want]]:
    """The environment's own requirements, and what the script and the backend add to them."""
    own = needs.environment.wants
    backend = (Want(name) for name in known.BACKEND_PACKAGES.get(needs.backend, ()))
    added: dict[str, Want] = {}
    for want in (*map(parse_want, needs.dependencies), *backend):
        if all(want.family != other.family for other in own):
            added.setdefault(want.family, want)
    return own, list(added.values())


def make_recipe(needs: Needs, releases: Releases) -> Recipe:
    environment = needs.environment
    if environment.kind == "freeze":
        return _frozen(needs, releases)
    given = environment.as_of
    choice = _Choice(
        needs, releases, date.fromisoformat(given) if given not in (None, TODAY) else None
    )
    own, added = _wants(needs)
    wants = own + added
    pins = [want for want in wants if (want.exact or want.channel) and not want.marker]
    # With no version to go by, the first package is taken at its newest.
    leads = pins if set(pins) & set(own) or environment.kind != "releases" else own[:1] + pins
    for want in leads:
        choice.pick(want)
    _pick_tensorflow_in_step(choice, wants)
    if given is None and environment.kind == "releases":
        choice.cutoff = _day_of(choice, leads)
    wants = _without_implied_keras(choice, wants)
    for want in wants:
        floats_freely = environment.kind != "releases" and want in own
        if want.family not in choice.chosen and not floats_freely:
            _pick_if_it_could_step_back(choice, want)
    today = date.today()
    return Recipe(
        requirements=(*(_requirement(want, choice) for want in wants), *_repairs(choice)),
        python=choice.python(),
        cutoff=choice.cutoff if choice.cutoff and choice.cutoff < today else None,
        pins=tuple(_requirement(want, choice) for want in leads),
        excludes=_twins_of(choice.chosen.values()),
        exempt=_later_than_cutoff(choice),
        notes=tuple(choice.notes),
        floats=choice.cutoff is None or choice.cutoff >= today,
    )


def _frozen(needs: Needs, releases: Releases) -> Recipe:
    """Exactly the packages listed. Their dates matter only to the tools that build an sdist."""
    choice = _Choice(replace(needs, device="as listed"), releases)
    wants = [want for want in needs.environment.wants if not want.marker]
    days = [day for want in wants if (day := choice.pick(want).uploaded)]
    given = needs.environment.as_of
    if given and given != TODAY:
        choice.cutoff = date.fromisoformat(given)
    elif days:
        choice.cutoff = min(date.today(), max(days) + timedelta(days=DAYS_AFTER_RELEASE))
    return Recipe(
        requirements=needs.environment.requirements,
        python=choice.python(),
        cutoff=choice.cutoff,
        pins=tuple(map(str, wants)),
        exempt=_later_than_cutoff(choice),
    )


def _pick_tensorflow_in_step(choice: _Choice, wants: list[Want]) -> None:
    tensorflow = next((want for want in wants if want.family == "tensorflow"), None)
    for name, release in list(choice.chosen.items()):
        in_step = known.moves_with_tensorflow(name, release.version)
        if in_step and tensorflow and "tensorflow" not in choice.chosen:
            series = f"{release.version.major}.{release.version.minor}"
            day = choice.cutoff
            # The first of the series may come some days after its companion.
            first = [r for r in choice.releases("tensorflow") if str(r.version) == f"{series}.0"]
            if day is None and first and first[0].uploaded and release.uploaded:
                choice.cutoff = max(first[0].uploaded, release.uploaded)
            choice.pick(replace(tensorflow, specifier=f"=={series}.*"))
            choice.cutoff = day


def _day_of(choice: _Choice, leads: list[Want]) -> date | None:
    for want in leads:
        newest = choice.releases(choice.chosen[want.family].name)
        unbounded = all(want.allows(r.version) for r in newest[-1:]) and not want.exact
        if want.channel or unbounded:
            return None
    days = [release.uploaded for release in choice.chosen.values() if release.uploaded]
    if not days:
        choice.notes.append("the index gives no upload dates, so dependencies are as of today")
    return max(days) + timedelta(days=DAYS_AFTER_RELEASE) if days else None


def _without_implied_keras(choice: _Choice, wants: list[Want]) -> list[Want]:
    """A bare `keras` beside a chosen TensorFlow means the Keras that it brings."""
    tensorflow = choice.chosen.get("tensorflow")
    if "keras" in choice.chosen or not tensorflow:
        return wants
    brought = tensorflow.version >= known.TENSORFLOW_BRINGS_KERAS
    return [want for want in wants if not (brought and want == Want("keras"))]


def _pick_if_it_could_step_back(choice: _Choice, want: Want) -> None:
    if want.marker:
        return
    if want.family == "jaxlib" and not want.specifier:
        # jax bounds its jaxlib itself, but only since 0.4.30.
        if jax := choice.chosen.get("jax"):
            choice.pick(replace(want, specifier=f"<={jax.version}"))
    elif want.family in known.NEVER_STEPPED_BACK:
        choice.pick(want)
    elif (tensorflow := choice.chosen.get("tensorflow")) and not want.specifier:
        version = tensorflow.version
        if want.family != "keras" and known.moves_with_tensorflow(want.family, version):
            channel = "nightly" if version.is_devrelease else ""
            series = f"=={version.major}.{version.minor}.*"
            first = next((r for r in choice.releases(want.name) if r.version >= version), None)
            day = choice.cutoff
            choice.cutoff = day and max(day, (first and first.uploaded) or day)
            choice.pick(replace(want, specifier=series, channel=channel))
            choice.cutoff = day


def _requirement(want: Want, choice: _Choice) -> str:
    release = choice.chosen.get(want.family)
    if release is None or want.marker:
        return str(want)
    version = want.exact if "+" in (want.exact or "") else release.version
    return str(Want(release.name, f"=={version}", want.extras))


def _repairs(choice: _Choice) -> list[str]:
    return [
        repair.add
        for repair in known.REPAIRS
        if repair.package in choice.chosen
        and Want(repair.package, repair.releases).allows(choice.chosen[repair.package].version)
    ]


def _twins_of(releases: Iterable[Release]) -> tuple[str, ...]:
    return tuple(
        twin
        for release in releases
        for twin in known.TWINS.get(known.family(release.name), ())
        if twin != release.name
    )


def _later_than_cutoff(choice: _Choice) -> tuple[str, ...]:
    """A pin wins over the date, and an undated release would never pass it."""
    cutoff = choice.cutoff
    return tuple(
        release.name
        for release in choice.chosen.values()
        if cutoff and (release.uploaded is None or release.uploaded > cutoff)
    )
