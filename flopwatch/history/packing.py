"""A table as bytes that are used where they lie: a heading, then an uncompressed Arrow stream for each column."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

_END = "end"


def packed(heading: bytes, columns: Iterable[tuple[str, Any]]) -> Iterator[bytes]:
    """Each column is an array of numbers or a Categorical. Only one of them is needed at a time."""
    yield _stream("heading", pa.array([heading]))
    for name, values in columns:
        yield _stream(name, pa.array(values))
    yield _stream(_END, pa.nulls(0))


def unpacked(data: Any) -> tuple[bytes, Iterator[tuple[str, Any]]]:
    """The arrays are read-only views of the data. Raises ValueError or OSError if that was cut short."""
    streams = _streams(pa.BufferReader(pa.py_buffer(data)))
    _, heading = next(streams)
    return heading[0].as_py(), ((name, as_column(array)) for name, array in streams)


def _stream(name: str, array: pa.Array) -> bytes:
    batch, sink = pa.record_batch([array], [name]), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def _streams(source: pa.BufferReader) -> Iterator[tuple[str, pa.Array]]:
    while True:
        (batch,) = pa.ipc.open_stream(source)
        if (name := batch.schema.names[0]) == _END:
            return
        yield name, batch[0]


def as_column(array: pa.Array) -> Any:
    if not pa.types.is_dictionary(array.type):
        return array.to_numpy()
    return pd.Categorical.from_codes(array.indices.to_numpy(), pd.Index(array.dictionary.to_pandas(), dtype="str"))
