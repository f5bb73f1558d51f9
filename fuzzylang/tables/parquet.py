"""Reading and writing Parquet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fuzzylang.tables.table import BLOCK_CELLS, Block, Table

_READ_BUFFER_BYTES = 1 << 20
# Readers work best on large row groups, and the file's footer grows with their number.
_ROW_GROUP_BYTES = 16 << 20


def read_parquet(table: Table, file: BinaryIO) -> None:
    """Gives the table its header and blocks, whose columns keep their types."""
    with _library_errors(table):
        parquet = pq.ParquetFile(file, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
        schema, total = parquet.schema_arrow, parquet.metadata.num_rows
    if not schema.names:
        raise table.error("the table has no columns")
    table.check_width(len(schema))
    table.header, table.schema = schema.names, schema
    table.declared = {i: () for i, kind in enumerate(schema.types) if pa.types.is_dictionary(kind)}
    table.blocks, table.fraction_read = _blocks(table, parquet), lambda rows: rows / max(total, 1)


def _blocks(table: Table, parquet: pq.ParquetFile) -> Iterator[Block]:
    line = 1
    with _library_errors(table):
        for batch in parquet.iter_batches(BLOCK_CELLS // len(table.header), use_threads=False):
            batch.validate(full=True)  # its text is not checked as it is read
            yield Block(batch.columns, line + np.arange(len(batch)))
            line += len(batch)


@contextmanager
def _library_errors(table: Table) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise table.error(f"this Parquet file cannot be read: {str(error).strip()}") from None


def write_parquet(file: BinaryIO, source: Table, names: list[str], blocks: Iterable[Block]) -> None:
    """There is at least one block, and all have the same column types."""
    metadata = source.schema.metadata if source.schema else None
    batches = (pa.RecordBatch.from_arrays(b.columns, names, metadata=metadata) for b in blocks)
    held = [next(batches)]
    with pq.ParquetWriter(file, held[0].schema) as writer:
        for batch in batches:
            if sum(each.nbytes for each in held) > _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(held))
                held.clear()
            held.append(batch)
        writer.write_table(pa.Table.from_batches(held))
