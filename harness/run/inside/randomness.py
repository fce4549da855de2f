"""Reseeding the random generators that a parent's imports leave, so that its cells differ."""

import gc
import random
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A Mersenne Twister makes this many bits from each state.
_BITS_IN_A_STATE = 624 * 32
_MOST_STATES_DRAWN = 100


class Generators:
    """Tracks the random generators that are made while it is entered, during the imports."""

    def __init__(self) -> None:
        # The `random.Random` objects that were made without a seed, each with its first state.
        self._unseeded = {vars(random)["_inst"]: random.getstate()}
        self._make = random.Random.__init__

    def __enter__(self) -> None:
        def make(generator: random.Random, x: "Any" = None) -> None:
            self._make(generator, x)
            if x is None and type(generator) is random.Random:
                self._unseeded[generator] = generator.getstate()

        random.Random.__init__ = make  # type: ignore[assignment, method-assign]

    def __exit__(self, *error: object) -> None:
        random.Random.__init__ = self._make  # type: ignore[method-assign]

    def can_be_renewed(self) -> bool:
        """Whether all can be reseeded. One that was given a seed cannot: it may be a constant."""
        if not all(_only_drawn_from(*pair) for pair in self._unseeded.items()):
            return False
        kinds = list(map(type, gc.get_objects()))
        twisters = sum(map(kinds.count, _with_subclasses(random.Random)))
        if twisters > len(self._unseeded):
            return False
        numpy = sys.modules.get("numpy.random")
        if numpy:
            # Seeding drops the seed sequence. NumPy before 1.17 has none, so counts as seeded.
            bits = getattr(numpy.mtrand._rand, "_bit_generator", None)
            if getattr(bits, "_seed_seq", None) is None:
                return False
            if kinds.count(numpy.RandomState) > 1 or numpy.Generator in kinds:
                return False
        torch = _torch_generator()
        # torch takes 53 bits from the system for a seed, and nobody writes so many by hand.
        return not (torch and torch.initial_seed() < 2**32)

    def renew(self) -> None:
        """Reseed them all from the system, in a forked cell."""
        for generator in self._unseeded:
            generator.seed()
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()
        if _torch_generator():
            _torch_generator().seed()


def _with_subclasses(kind: type) -> "list[type]":
    below = set(kind.__subclasses__()) - {random.SystemRandom}  # type: set[type]
    return [kind, *(found for other in below for found in _with_subclasses(other))]


def _only_drawn_from(generator: random.Random, first_state: "Any") -> bool:
    """Whether the generator came to its state by drawing numbers, without being seeded."""
    twin = random.Random()
    twin.setstate(first_state)
    for _ in range(_MOST_STATES_DRAWN):
        if twin.getstate()[1][:-1] == generator.getstate()[1][:-1]:
            return True
        twin.getrandbits(_BITS_IN_A_STATE)
    return False


def _torch_generator() -> "Any":
    return getattr(sys.modules.get("torch"), "default_generator", None)
