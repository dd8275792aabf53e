"""The history that every visitor shares, read again when its files change."""

import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import pandas as pd
import streamlit as st

from flopwatch.core.errors import UserError
from flopwatch.core.settings import load_settings
from flopwatch.history import History, load_history
from flopwatch.history.loading import history_stamp
from flopwatch.report.views.catalogue import Scope, catalogue, whole_scope
from flopwatch.store.triage import Triage

from .launch import given_folders

POLL_SECONDS = 15

_reading = threading.Lock()


def folders() -> list[Path]:
    own, shipped = load_settings().results_folder, Path(__file__).parents[1] / "results"
    return given_folders() or [shipped if shipped.exists() and not own.exists() else own]


def triage() -> Triage:
    return Triage(*(path if path.is_dir() else path.parent for path in folders()))


def current_scope() -> Scope:
    stamp = history_stamp(*folders())
    _watch(stamp)
    return _scope(stamp)


def preload() -> None:
    """Any error is left for the first page to show."""
    with suppress(UserError, OSError):
        _scope(history_stamp(*folders()))


def _scope(stamp: str) -> Scope:
    with _reading:
        history, series = _load(tuple(folders()), stamp)
        return whole_scope(history, triage(), load_settings().valid_floor, series)


@lru_cache(maxsize=1)
def _load(paths: tuple[Path, ...], stamp: str) -> tuple[History, pd.DataFrame]:
    history = load_history(*paths)
    return history, catalogue(history)


@st.fragment(run_every=POLL_SECONDS)
def _watch(stamp: str) -> None:
    if history_stamp(*folders()) != stamp:
        st.rerun()
