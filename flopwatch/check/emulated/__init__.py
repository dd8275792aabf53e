"""Checks a build in the emulator: which of its launches run, on which inputs, and what that covers."""
