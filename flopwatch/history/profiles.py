"""A profile is no point of a series. Its metrics go to every point that ran the same code on the same machine."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ..core.schema import StoredProfile
from .table import PROFILE_COLUMNS

KEY_COLUMNS = ("series", "code_hash", "tuned")


def profile_columns(
    keys: Mapping[str, pd.Categorical], profiles: Sequence[tuple[str, StoredProfile]]
) -> Iterator[tuple[str, np.ndarray]]:
    """Each profile comes with the name of its series. Of two of the same code, the later stands."""
    latest = {(series, each.code_hash, each.tuned or ""): each.metrics for series, each in profiles}
    rows = np.flatnonzero(keys["code_hash"].isin([each.code_hash for _, each in profiles]))
    # A point without a profile gets -1, and so the last value.
    places = np.full(len(keys["series"]), -1)
    points = pd.MultiIndex.from_arrays([keys[name][rows] for name in KEY_COLUMNS])
    places[rows] = pd.MultiIndex.from_tuples(latest).get_indexer(points)
    for name in PROFILE_COLUMNS:
        yield name, np.array([*(metrics.get(name, np.nan) for metrics in latest.values()), np.nan], np.float32)[places]
