"""The base class of the program's immutable data."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """An immutable, validated record that can be stored as JSON."""

    # Validators are built on first use, so that a short run pays only for the types it touches.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings", defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. The new values are not validated."""
        copy = self.model_copy(update=changes)
        # A cached_property keeps its result beside the fields, and it was made from the old ones.
        for cached in vars(copy).keys() - type(self).model_fields.keys() - changes.keys():
            del vars(copy)[cached]
        return copy
