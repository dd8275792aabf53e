"""Runs gfx942 and gfx950 machine code on the CPU, after AMD's CDNA3 and CDNA4 ISA guides. See docs/emulator.md."""

from .dispatch import Dispatch
from .memory import Memory
from .program import Program
from .wave import Fault, Undecided

__all__ = ["Dispatch", "Fault", "Memory", "Program", "Undecided"]
