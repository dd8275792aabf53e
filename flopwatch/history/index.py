"""Records as rows of the history's table. They are kept in the cache, which spares reading a record twice."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from ..core import cache
from ..core.files import digest_of, digest_sources
from ..core.metrics import kept_in
from ..core.schema import BASE_CONFIG, Figure, Machine, PairedChange, Record, Result, StoredProfile, Timing, TritonInfo
from ..measure.stats import Estimate
from ..measure.weighing import speed_ratio, weigh
from ..store.folder import Store
from ..store.names import machine_name
from .packing import as_column
from .table import EDGE_PARTS, EXACT_COLUMNS, NUMBER_COLUMNS, TEXT_COLUMNS

# A record's path, size and time of change.
Stamp = tuple[str, int, int]

INDEX_FORMAT = 4
# The index holds changes that these work out.
WEIGHING_SOURCES = ("measure/weighing.py", "measure/stats.py")
# The index is kept in pages of this many records, so that a new record rewrites only the last.
PAGE_RECORDS = 100
# About this many columns of pages are unpacked at once.
COLUMNS_OF_PAGES = 100
_SCHEMA = pa.schema(
    [(name, pa.dictionary(pa.int32(), pa.string())) for name in TEXT_COLUMNS]
    + [(name, pa.float64() if name in EXACT_COLUMNS else pa.float32()) for name in NUMBER_COLUMNS]
)
_UNTIMED = Timing(paired_seconds=np.nan)
# Metric.of, in bulk: a long history has millions of values.
_timing_metrics, _signals, _predicted = (
    attrgetter(*(metric.field for metric in kept_in(place))) for place in ("timing", "signals", "predicted")
)
_NO_SIGNALS, _NOT_PREDICTED = ([np.nan] * len(kept_in(place)) for place in ("signals", "predicted"))
# numpy converts NaN several times faster than None.
_NO_EDGE = (np.nan,) * len(EDGE_PARTS)
_OTHER_METRICS = [metric.name for metric in kept_in("metrics")]


class _Page(msgspec.Struct):
    # Each with its record's time.
    tritons: list[tuple[float, TritonInfo]] = []
    machines: dict[str, Machine] = {}
    damaged: list[str] = []
    # Each with the name of its series.
    profiles: list[tuple[str, StoredProfile]] = []
    # The blob of an Arrow stream.
    table: str = ""


class RecordIndex(NamedTuple):
    pages: list[_Page]
    # Their rows, which stay compressed.
    streams: list[bytes]

    def columns(self, names: Sequence[str]) -> Iterator[tuple[str, Any]]:
        """A few at a time, since all of a long history's would not fit in memory."""
        step = 1 + COLUMNS_OF_PAGES // (1 + len(self.streams))
        for some in (names[start : start + step] for start in range(0, len(names), step)):
            options = pa.ipc.IpcReadOptions(included_fields=list(map(_SCHEMA.get_field_index, some)), use_threads=False)
            tables = [pa.ipc.open_stream(stream, options=options).read_all() for stream in self.streams]
            table = pa.concat_tables(tables or [_SCHEMA.empty_table()])
            for name in some:
                yield name, as_column(table[name].combine_chunks())
            pa.default_memory_pool().release_unused()


def index_of(stamps: Sequence[Stamp], reader: object) -> RecordIndex:
    """`reader` stands for the code that decides which records can be read."""
    pages = [_page(stamps[start : start + PAGE_RECORDS], reader) for start in range(0, len(stamps), PAGE_RECORDS)]
    return RecordIndex([page for page, _ in pages], [stream for _, stream in pages])


def series_name(case: str, target: str, config: str, machine: str) -> str:
    return f"{case} [{', '.join([target, *([] if config == BASE_CONFIG else [config]), machine])}]"


def _page(stamps: Sequence[Stamp], reader: object) -> tuple[_Page, bytes]:
    key = digest_of(INDEX_FORMAT, _SCHEMA.names, digest_sources(*WEIGHING_SOURCES), reader, stamps)
    with suppress(cache.MissingBlob):
        if page := cache.recall("history", key, _Page):
            return page, cache.get_blob(page.table)
    # Millions of short-lived tuples would set the collector off again and again, and none is in a cycle.
    gc.disable()
    try:
        page, table = _read(stamps)
    finally:
        gc.enable()
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, _SCHEMA, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    stream = sink.getvalue().to_pybytes()
    # Reading must work where the cache cannot be written.
    with suppress(OSError):
        page.table = cache.put_blob(stream)
        cache.remember("history", key, page)
    return page, stream


def _read(stamps: Sequence[Stamp]) -> tuple[_Page, pa.Table]:
    page, rows = _Page(), []
    for name, _, _ in stamps:
        store = Store(Path(name).parents[2])
        record = store.read_or_warn(Path(name), quiet=True)
        if record and record.profiles:
            machine = machine_name(record.machine)
            page.profiles += [(series_name(p.case, p.target, p.config, machine), p) for p in record.profiles]
        elif record:
            page.tritons += [(record.time.timestamp(), triton) for triton in record.tritons]
            page.machines[machine := machine_name(record.machine)] = record.machine
            timings = {(r.case, r.target, r.config, r.triton): r.timing for r in record.results if r.timing}
            roles: dict[str, str] = {triton.name: triton.role or "" for triton in record.tritons}
            rows += [_row(result, record, machine, name, timings, roles) for result in record.results]
        page.damaged += store.damaged.values()
    columns = zip(*rows, strict=True) if rows else [[] for _ in _SCHEMA]
    return page, pa.Table.from_arrays(list(map(_array, columns, _SCHEMA.types)), schema=_SCHEMA)


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    return pa.array(np.array(values, kind.to_pandas_dtype()) if pa.types.is_floating(kind) else values, kind)


def _row(
    result: Result,
    record: Record,
    machine: str,
    file: str,
    timings: dict[tuple[str, str, str, str], Timing],
    roles: dict[str, str],
) -> tuple[Any, ...]:
    """In the order of the table's columns."""
    timing = result.timing if result.timing and result.status == "ok" else _UNTIMED
    vendor = (result.baselines and result.baselines[0].timing) or _UNTIMED
    last_run, older = result.vs_last_run, result.vs_older_triton
    of_older = timings.get((result.case, result.target, result.config, older.triton)) if older else None
    return (
        series_name(result.case, result.target, result.config, machine),
        *(result.case, result.target, result.config, machine, "seconds", file, result.triton, result.status),
        *(result.reason or "", result.checked or "", " ".join(result.marks), " ".join(timing.throttling)),
        *(result.source_hash or "", record.suite_revision or "", result.code_hash or "", result.tuned or ""),
        *(last_run.code_hash if last_run else "", older.code_hash if older else ""),
        result.predicted.model if result.predicted else "",
        roles.get(result.triton, ""),
        *(record.time.timestamp(), timing.seconds, *(timing.interval or (None, None)), timing.paired_seconds),
        *(vendor.seconds, speed_ratio(vendor, timing), result.flops, result.bytes_moved, result.tensor_bytes),
        *(result.floor, result.native, timing.block_length.whole_seconds if timing.block_length else np.nan),
        last_run and last_run.paired_seconds,
        *_edge(result, last_run, last_run.timing if last_run else None),
        *_edge(result, older, of_older),
        *_timing_metrics(timing),
        *(_signals(result.signals) if result.signals else _NO_SIGNALS),
        *(_predicted(result.predicted) if result.predicted else _NOT_PREDICTED),
        *map(result.metrics.get, _OTHER_METRICS),
    )


def _edge(result: Result, other: PairedChange | None, theirs: Timing | None) -> tuple[float | None, ...]:
    if not (other and result.timing) or other.code_hash == result.code_hash:
        return _NO_EDGE
    # Older records timed the last run's binaries in paired rounds only.
    theirs = theirs or msgspec.structs.replace(result.timing, seconds=None)
    weighing = weigh(theirs, result.timing, Estimate(other.change, other.interval))
    estimate = weighing.estimate
    assert estimate is not None and estimate.interval is not None
    return estimate.change, *estimate.interval, *weighing.changes, weighing.figure is Figure.SUSTAINED
