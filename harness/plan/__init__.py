"""Turns scripts, environments and a selection into cells."""

# Users' copies of noxfile.py import these from here.
from harness.plan.cell import Cell
from harness.plan.expand import Selection, plan

__all__ = ["Cell", "Selection", "plan"]
