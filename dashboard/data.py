"""The history that every visitor shares, read again when its files change."""

import threading
import time
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import streamlit as st

from flopwatch.core.errors import UserError
from flopwatch.core.settings import load_settings
from flopwatch.history import load_history
from flopwatch.history.loading import history_stamp
from flopwatch.report.views.catalogue import Scope, whole_scope
from flopwatch.store.triage import Triage

from .launch import given_folders

POLL_SECONDS = 15


class _Shared:
    """One scope at a time, kept until a record, a decision or the floor changes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scope: Scope | None = None
        self._read_from: object = None
        self._judged_by: object = None

    def scope(self, stamp: str) -> Scope:
        with self._lock:
            paths, decided, floor = folders(), triage(), load_settings().valid_floor
            if self._scope and self._read_from != (paths, stamp):
                # An open page may still hold the old history, and two long ones do not fit in memory.
                self._scope.history.release()
                self._scope = None
            if not self._scope or self._judged_by != (decided.decisions, floor):
                history = self._scope.history if self._scope else load_history(*paths)
                self._scope = whole_scope(history, decided, floor)
                self._read_from, self._judged_by = (paths, stamp), (decided.decisions, floor)
                pa.default_memory_pool().release_unused()
            # Each page reads other columns, which would add up to the whole table.
            self._scope.history.release()
            return self._scope


_shared = _Shared()


def folders() -> list[Path]:
    own, shipped = load_settings().results_folder, Path(__file__).parents[1] / "results"
    return given_folders() or [shipped if shipped.exists() and not own.exists() else own]


def triage() -> Triage:
    return Triage(*(path if path.is_dir() else path.parent for path in folders()))


def current_scope() -> Scope:
    stamp = history_stamp(*folders())
    _watch(stamp, time.monotonic())
    return _shared.scope(stamp)


def keep_loaded() -> None:
    """Reads a night's record when it arrives, so that no visitor waits for it. A page will show any error."""
    loaded = None
    while True:
        with suppress(UserError, OSError):
            if (stamp := history_stamp(*folders())) != loaded:
                _shared.scope(loaded := stamp)
        time.sleep(POLL_SECONDS)


@st.fragment(run_every=POLL_SECONDS)
def _watch(stamp: str, taken: float) -> None:
    # A fragment also runs with its page, which has only just looked.
    if time.monotonic() - taken > 1 and history_stamp(*folders()) != stamp:
        st.rerun()
