"""Keeps <results>/asv/ equal to what the records say. The same records always give the same bytes."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import msgspec
from filelock import FileLock

from ..core.errors import UserError, log
from ..core.files import MIB
from ..core.schema import Machine, Record, Result, Samples, TritonInfo
from ..store import disk
from ..store.disk import Damaged
from ..store.folder import Store
from ..store.names import machine_name
from .format import LatestResult, benchmarks_file, commit_hash, environment_name, is_shown, machine_file, results_file

VIEW = "asv"
_STATE = ".asv-state"
_INDEX_FORMAT = 1
_MAX_INDEX_BYTES = 256 * MIB
_PAGE = re.compile(r"[\w+][\w.+-]*/[0-9a-f]{8}-[\w.+-]+\.json")

Stamp = tuple[int, int]


class Revision(msgspec.Struct):
    """A Triton that has results in the view."""

    triton: TritonInfo
    # Of the commit, or else of its first record.
    date_ms: int


class _Page(msgspec.Struct):
    """One of asv's result files: a machine, a Triton and a configuration."""

    triton: str
    # The record files that may hold the latest result of a case.
    sources: list[str] = []
    # Of the file as it was written; None while it is out of date.
    stamp: Stamp | None = None


class _Index(msgspec.Struct):
    """Spares a refresh from reading the records that it has seen. It can be deleted at any time."""

    format: int = _INDEX_FORMAT
    seen: dict[str, Stamp | None] = {}
    pages: dict[str, _Page] = {}
    machines: dict[str, Machine] = {}
    revisions: dict[str, Revision] = {}
    cases: set[str] = set()


def refresh_view(store: Store) -> list[Revision]:
    """Writes only the files that changed. Returns the Tritons that the view holds."""
    if not (store.path / "records").is_dir():
        return []
    try:
        store.ignore_derived_files()
        state = disk.confined(store.path / _STATE, store.path)
        state.mkdir(exist_ok=True)
        with FileLock(disk.confined(state / "lock", store.path)):
            index = _update(store, _load(store, state / "index"))
            disk.write_if_changed(state / "index", store.path, msgspec.json.encode(index, order="deterministic"))
    except OSError as error:
        raise UserError(f"Cannot update the asv view in {store.path}: {error}. The records are unharmed.") from error
    return list(index.revisions.values())


def refresh_or_warn(store: Store) -> None:
    """After a run, whose record is stored whatever becomes of the view."""
    try:
        refresh_view(store)
    except UserError as error:
        log.warning("%s", error)


def _load(store: Store, path: Path) -> _Index:
    try:
        index = msgspec.json.decode(disk.read(path, store.path, _MAX_INDEX_BYTES), type=_Index)
    except (Damaged, msgspec.DecodeError, UnicodeError):
        return _Index()
    # It may have come from elsewhere with the folder, and its names are paths that get written and removed.
    is_sound = all(_PAGE.fullmatch(name) and page.triton in index.revisions for name, page in index.pages.items())
    is_sound &= all(name == machine_name(machine) for name, machine in index.machines.items())
    return index if index.format == _INDEX_FORMAT and is_sound else _Index()


def _update(store: Store, old: _Index) -> _Index:
    view = store.path / VIEW
    files = {f"{path.parent.name}/{path.name}": path for path in store.record_files()}
    stamps = {name: _record_stamp(path) for name, path in files.items()}
    only_added = all(name in stamps and stamps[name] == stamp for name, stamp in old.seen.items())
    index = old if only_added else _Index()

    @lru_cache(maxsize=16)
    def read(name: str) -> Record | None:
        return store.read_or_warn(files[name]) if name in files else None

    for name in files:
        if name not in index.seen and (record := read(name)):
            _take_in(index, name, record)
            index.seen[name] = stamps[name]

    samples = lru_cache(maxsize=16)(store.samples)
    for name, page in index.pages.items():
        is_current = page.stamp is not None and page.stamp == _stamp(view / name)
        if not is_current and (latest := _latest_results(name, page, read, samples)):
            revision = index.revisions[page.triton]
            data = results_file(revision.triton, revision.date_ms, latest)
            disk.write_if_changed(view / name, store.path, data)
            page.stamp = _stamp(view / name)
    for machine in index.machines.values():
        path = view / machine_name(machine) / "machine.json"
        disk.write_if_changed(path, store.path, machine_file(machine))
    if index.cases:
        disk.write_if_changed(view / "benchmarks.json", store.path, benchmarks_file(index.cases))
    gone = [*(old.pages.keys() - index.pages.keys())]
    gone += [f"{name}/machine.json" for name in old.machines.keys() - index.machines.keys()]
    gone += ["benchmarks.json"] if old.cases and not index.cases else []
    for name in gone:
        disk.confined(view / name, store.path).unlink(missing_ok=True)
    return index


def _take_in(index: _Index, source: str, record: Record) -> None:
    tritons = {triton.name: triton for triton in record.tritons}
    pages = {}
    for result in record.results:
        if is_shown(record.machine, result):
            index.cases.add(result.case)
            pages[result.triton, result.config] = result
    for result in pages.values():
        unknown = TritonInfo(id=result.triton, name=result.triton, kind="local", version="")
        _note_revision(index, tritons.get(result.triton, unknown), record)
        index.machines.setdefault(machine_name(record.machine), record.machine)
        page = index.pages.setdefault(_page_name(record.machine, result), _Page(result.triton))
        page.sources.append(source)
        page.stamp = None


def _note_revision(index: _Index, triton: TritonInfo, record: Record) -> None:
    date_ms = round((triton.date or record.time).timestamp() * 1000)
    known = index.revisions.get(triton.name)
    if known is None or date_ms < known.date_ms:
        index.revisions[triton.name] = Revision(triton, date_ms)
        for page in index.pages.values() if known else ():
            if page.triton == triton.name:
                page.stamp = None


def _latest_results(
    name: str, page: _Page, read: Callable[[str], Record | None], samples: Callable[[str], list[Samples]]
) -> dict[str, LatestResult]:
    """Also drops from the page the sources that newer ones have replaced in full."""
    latest: dict[str, LatestResult] = {}
    newest_first, page.sources = sorted(page.sources, key=lambda source: source.split("/")[::-1], reverse=True), []
    for source in newest_first:
        if not (record := read(source)):
            continue
        results = [
            result
            for result in record.results
            if result.triton == page.triton
            and result.case not in latest
            and is_shown(record.machine, result)
            and _page_name(record.machine, result) == name
        ]
        if results:
            page.sources.append(source)
            sustained = {
                (side.case, side.target, side.config): side.sustained
                for side in samples(record.id)
                if side.role == "kernel" and side.side == page.triton
            }
            for result in results:
                times = sustained.get((result.case, result.target, result.config), [])
                latest[result.case] = LatestResult(record, result, times)
    return latest


def _page_name(machine: Machine, result: Result) -> str:
    commit, environment = commit_hash(result.triton), environment_name(result.config)
    return f"{machine_name(machine)}/{commit[:8]}-{environment}.json"


def _record_stamp(path: Path) -> Stamp | None:
    """Changes when the samples do: a folder that is being copied may get them after the record."""
    record, samples = _stamp(path), _stamp(path.with_suffix(".samples.json.gz")) or (0, 0)
    return record and (record[0] + samples[0], record[1])


def _stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
