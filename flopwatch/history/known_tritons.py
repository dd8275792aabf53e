"""All that the records say of each Triton, under the name that it was first stored by."""

from collections.abc import Iterable

import pandas as pd
from msgspec.structs import replace

from ..core.schema import TritonInfo
from ..tritons.order import in_order


class KnownTritons:
    def __init__(self, sightings: Iterable[tuple[float, TritonInfo]]) -> None:
        """Each with the time of its record, oldest first."""
        self._tritons: dict[str, TritonInfo] = {}
        self._first_seen: dict[str, float] = {}
        self._first_names: dict[str, str] = {}
        by_content: dict[str, str] = {}
        for time, info in sightings:
            # The same files may come as a folder, a wheel or a package. Decisions and links hold their first name.
            name = by_content.setdefault(info.id, info.name) if info.kind == "local" and info.id else info.name
            if name != info.name:
                self._first_names[info.name] = name
            self._first_seen.setdefault(name, time)
            if name not in self._tritons or _detail(info) >= _detail(self._tritons[name]):
                self._tritons[name] = replace(info, name=name, role=None)

    def renamed(self, names: pd.Categorical) -> pd.Categorical:
        if not self._first_names:
            return names
        codes, merged = pd.factorize(names.categories.map(lambda name: self._first_names.get(name, name)))
        return pd.Categorical.from_codes(codes[names.codes], merged)

    def in_order(self, names: Iterable[str]) -> list[TritonInfo]:
        """A name that results use, and no record describes, is listed too."""
        unknown = {name: TritonInfo(id=name, name=name, kind="local", version="") for name in names}
        return in_order((unknown | self._tritons).values(), self._first_seen)


def _detail(info: TritonInfo) -> tuple[bool, ...]:
    """A run without the repository or the index must not take away a place that another run knew."""
    return info.ahead is not None, info.depth is not None, info.date is not None, info.package is not None
