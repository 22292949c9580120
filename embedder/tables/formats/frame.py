"""A pandas DataFrame."""

from typing import TYPE_CHECKING

import pyarrow as pa

from embedder.tables.cells import typed_array
from embedder.tables.table import Table, distinct_names

if TYPE_CHECKING:
    import pandas as pd


def read_frame(frame: "pd.DataFrame") -> Table:
    # A named index is a column that was put aside, usually the id.
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(level=named)
    columns = [_array(frame.iloc[:, position]) for position in range(frame.shape[1])]
    return Table.numbered(pa.table(columns, distinct_names(list(frame.columns))), "the DataFrame")


def _array(column: "pd.Series") -> pa.Array:
    try:
        array = pa.array(column, from_pandas=True)
        # Intervals, periods and the like mean something only through pandas.
        if "extension<pandas" in str(array.type):
            return typed_array(column.astype(str).where(column.notna(), None).tolist())
        return array
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):
        return typed_array(column.astype(object).where(column.notna(), None).tolist())
