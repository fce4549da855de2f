"""The base class of immutable data."""

from functools import cached_property

from harness.value import Value


class Square(Value):
    side: int

    @cached_property
    def area(self):
        return self.side**2


class Cube(Square):
    @cached_property
    def volume(self):
        return self.area * self.side


def test_a_changed_copy_computes_every_cached_property_again():
    cube = Cube(side=2)
    assert cube.volume == 8
    larger = cube.replace(side=3)
    assert larger.area == 9
    assert larger.volume == 27
    assert cube.volume == 8
