"""Runs gfx942 and gfx950 machine code on the CPU, after AMD's CDNA3 and CDNA4 guides. See docs/method/emulator.md."""

from .dispatch import Dispatch
from .memory import Memory, Region
from .program import Program
from .routes import AddressRoute, Route
from .waves import Fault, Undecided

__all__ = ["AddressRoute", "Dispatch", "Fault", "Memory", "Program", "Region", "Route", "Undecided"]
