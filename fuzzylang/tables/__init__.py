"""The one reader and writer of tables: CSV and TSV, Parquet, xlsx, KEEL and ARFF.

`read_columns` and `read_table` hold a table in memory, and `extend_table` copies one of any size.
A path may be `-`. Bad input raises `FuzzyError`, and a table's `notices` say what was left out.
"""

from importlib.util import find_spec

from fuzzylang.model import FuzzyError

if not find_spec("pyarrow"):
    raise FuzzyError.of(
        "reading and writing tables needs pyarrow, which is not installed",
        hint="it is left out where it has no wheel; build it, or install it from the system's "
        "packages\n`fuzzylang explain` and the Python API work without it",
    )

from fuzzylang.base.matching import TableOptions
from fuzzylang.tables.columns import ColumnReader, Columns, read_columns, read_table, unread_inputs
from fuzzylang.tables.opening import open_table
from fuzzylang.tables.writing import check_destination, extend_table, write_table
