"""A column of dates or numbers, as numbers in the same order. Only the order is used, so an epoch needs no unit."""

import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa

from embedder.errors import InputError, quoted
from embedder.tables.cells import as_text, is_number, mask, whole
from embedder.tables.table import Table


def as_times(table: Table, column: str, layout: str | None) -> tuple[np.ndarray, str | None]:
    """With the layout in which the dates were read, if they were text."""
    cells = whole(table.data[column])
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    elif not is_number(cells.type):
        cells = as_text(cells)
        with suppress(pa.ArrowInvalid):
            cells[:1].cast(pa.float64())  # Failing on every row would take longer than reading the file.
            cells = cells if layout else cells.cast(pa.float64())
    if len(blank := np.flatnonzero(mask(cells.is_null(nan_is_null=True)))):
        raise InputError(f"{table.place(blank[0], column)} has no time. Fill it in, or give --time '' to use none.")
    if is_number(cells.type):
        return cells.cast(pa.float64(), safe=False).to_numpy(), None
    return _from_text(table, column, cells.dictionary_encode(), layout)


def _from_text(table: Table, column: str, cells: pa.DictionaryArray, layout: str | None) -> tuple[np.ndarray, str]:
    import pandas as pd

    texts, codes = cells.dictionary.to_pylist(), cells.indices.to_numpy()
    try:
        readings = {
            one: pd.to_datetime(texts, format=one, errors="coerce", utc=True)
            for one in ([layout] if layout else _layouts(texts))
        }
    except ValueError as error:
        raise InputError(f"Cannot use --time-format {quoted(layout)}: {error}.") from None
    whole_readings = {one: times.as_unit("us").asi8 for one, times in readings.items() if not times.hasnans}
    if not whole_readings:
        bad = int(min((times.isna() for times in readings.values()), key=np.sum).argmax())
        cause = "is not a time like the others" if bad else "is not a time in a layout that can be worked out"
        raise InputError(
            f"{table.place(int(np.argmax(codes == bad)), column)}: {quoted(texts[bad])} {cause}. "
            "Mend it, or give the layout, as in --time-format '%d/%m/%Y %H:%M'."
        )
    # Where days and months could be either way round, a log that is in order shows which.
    in_order = {one: t for one, t in whole_readings.items() if np.all(np.diff(t) >= 0) or np.all(np.diff(t) <= 0)}
    (first, times), *others = (in_order or whole_readings).items()
    for other, other_times in others:
        if not np.array_equal(np.argsort(times, kind="stable"), np.argsort(other_times, kind="stable")):
            raise InputError(
                f"{table.name}: the dates in column {quoted(column)}, such as {quoted(texts[0])}, could have the day "
                f"or the month first. Give --time-format {quoted(first)} or {quoted(other)}."
            )
    return times[codes].astype(np.float64), first


def _layouts(texts: list[str]) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(text, dayfirst) for text in texts[:20] for dayfirst in (False, True)]
    # No one writes year, day, month, nor a month before a dot.
    usual = (guess for guess in guesses if guess and not guess.startswith(("%Y-%d", "%Y/%d", "%Y.%d", "%m.")))
    return ["ISO8601", *dict.fromkeys(usual)]
