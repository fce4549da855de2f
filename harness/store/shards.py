"""Joining the manifests of a run's shards.

This works on plain JSON, since history reads too many manifests to validate them.
"""

from collections.abc import Sequence

from harness.store.format import Json


def has_every_shard(parts: Sequence[Json]) -> bool:
    """Whether these manifests of one run leave out none of its shards."""
    shards = {tuple(part.get("shard") or (1, 1)) for part in parts}
    return any(all((n + 1, count) in shards for n in range(count)) for _, count in shards)


def join_shards(parts: Sequence[Json]) -> Json:
    """One manifest from those of a run's shards, given oldest first. Later ones win.

    If a script was edited between two shards, only the cells of its last version are kept.
    """
    if len(parts) == 1:
        return parts[0] | {"shard": None}
    tables = {
        table: {name: value for part in parts for name, value in part[table].items()}
        for table in ("repros", "environments", "locks")
    }
    cells = {
        cell["id"]: cell
        for part in parts
        for cell in part["cells"]
        if _same_script(part["repros"][cell["repro"]], tables["repros"][cell["repro"]])
    }
    started = min(part["started"] for part in parts)
    return parts[-1] | tables | {"shard": None, "started": started, "cells": list(cells.values())}


def _same_script(one: Json, other: Json) -> bool:
    return all(one[field] == other[field] for field in ("digest", "variants"))
