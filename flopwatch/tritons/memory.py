"""How much memory a build may take."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..core.files import KIB

# For each version of cgroups: its mount, its files of limits and of usage, and the prefix of its statistics.
_V2 = ("sys/fs/cgroup", ("memory.max", "memory.high"), "memory.current", "")
_V1 = ("sys/fs/cgroup/memory", ("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_")


def available_bytes(root: Path = Path("/")) -> int:
    """What the machine has free, or less if a container or a batch system sets a limit."""
    return min([_figure((root / "proc/meminfo").read_text(), "MemAvailable:") * KIB, *_room_under_limits(root)])


def _room_under_limits(root: Path) -> Iterator[int]:
    memberships = root / "proc/self/cgroup"
    text = memberships.read_text() if memberships.exists() else ""
    for controllers, path in re.findall(r"(?m)^\d+:(|.*\bmemory\b.*?):/(.*)$", text):
        mount, limits, usage, prefix = _V1 if controllers else _V2
        # Each ancestor's limit holds too. In a container, the mount itself may be all that shows.
        for group in (root / mount / each for each in (Path(path), *Path(path).parents)):
            for limit in limits:
                with suppress(OSError, ValueError):  # It has no such file, or that says "max".
                    statistics = (group / "memory.stat").read_text()
                    reclaimable = sum(_figure(statistics, prefix + name) for name in ("active_file", "inactive_file"))
                    yield int((group / limit).read_text()) - int((group / usage).read_text()) + reclaimable


def _figure(text: str, name: str) -> int:
    found = re.search(rf"(?m)^{name} +(\d+)", text)
    return int(found[1]) if found else 0
