"""What a search found. It is stored in the run's manifest, for the report."""

from harness.value import Value

# What an environment does, as a search sees it: "reproduced", "clean", or, for a repro with no
# symptom, "failed: " and a signature. None if it is untestable.
Outcome = str | None


class Swap(Value):
    """One package on the two sides of a change. `python` is one too. None if it is absent."""

    package: str
    before: str | None
    after: str | None


class Blame(Value):
    # The smallest set of swaps that was seen to flip the outcome. Empty if none was found.
    swaps: tuple[Swap, ...] = ()
    # In a sentence: "TensorFlow 2.16.2 → 2.17.0; Keras makes no difference".
    summary: str = ""
    # The smallest change of pins that was seen to mend the user's own environment.
    repair: tuple[str, ...] = ()


class Change(Value):
    """Two neighbouring releases that behave differently."""

    package: str
    before: str
    after: str
    outcome_before: str
    outcome_after: str
    # Releases between the two that could not be tested, so the change may lie in one of them.
    untestable: tuple[str, ...] = ()
    # YYYY-MM-DD, where the index says.
    released_before: str | None = None
    released_after: str | None = None
    link: str = ""
    # The ids of the two cells, and how many attempts each side had.
    cells: tuple[str, ...] = ()
    attempts: tuple[int, ...] = ()
    blame: Blame | None = None
    nightlies: "Change | None" = None

    @property
    def blamed(self) -> tuple[str, ...]:
        """The packages that were seen to cause the change. Empty if none was sought or found."""
        return tuple(swap.package for swap in self.blame.swaps) if self.blame else ()


class Answer(Value):
    repro: str
    # What was searched, in words: "keras>=3.4 on jax".
    question: str
    # The command that repeats it.
    command: str
    changes: tuple[Change, ...] = ()
    not_run: tuple[str, ...] = ()
    # By release, with the reason.
    untestable: dict[str, str] = {}
    # Sentences on what the answer does not cover, and on noise.
    notes: tuple[str, ...] = ()
