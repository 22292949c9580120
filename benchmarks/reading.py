"""Times the table reader in each format, on a catalog and on several copies of it, to show how its cost grows."""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.datasets import measure, shelfvec, task_flags

_READ = """
import sys
from embedder.tables.catalog import Columns, ReadOptions, read_catalog
read_catalog([sys.argv[1]], Columns.of(regress="price"), ReadOptions())
"""
FORMATS = ("parquet", "csv", "csv.gz", "jsonl", "json", "xml", "xlsx")
_MOST_SHEET_ROWS = 1_048_575


def save(source: Path, copies: int, path: Path) -> int:
    import pandas as pd

    catalog = pd.read_parquet(source)
    parts = (catalog.assign(id=catalog["id"] + f"-{n}", title=catalog["title"] + f" {n}") for n in range(copies))
    frame = pd.concat(parts, ignore_index=True)[: _MOST_SHEET_ROWS if path.suffix == ".xlsx" else None]
    writers: dict[str, Callable[[], object]] = {
        ".parquet": lambda: frame.to_parquet(path),
        ".csv": lambda: frame.to_csv(path, index=False),
        ".gz": lambda: frame.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1}),
        ".jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        ".json": lambda: frame.to_json(path, orient="records"),
        ".xml": lambda: frame.to_xml(path, index=False, row_name="item", parser="etree", pretty_print=False),
        ".xlsx": lambda: frame.to_excel(path, index=False),
    }
    writers[path.suffix]()
    return len(frame)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data set whose products have a price")
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--format", action="append", choices=FORMATS, help="default: all")
    parser.add_argument("--train", action="store_true", help="time the whole train command instead")
    arguments = parser.parse_args()
    for suffix in arguments.format or FORMATS:
        for copies in (1, arguments.copies):
            # Saved by another process, because a child's peak memory starts at its parent's.
            with TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as saver:
                path = Path(scratch, f"catalog.{suffix}")
                rows = saver.submit(save, arguments.data / "products.parquet", copies, path).result()
                if arguments.train:
                    cost = shelfvec("train", path, "--out", Path(scratch, "model"), *task_flags(arguments.data))
                else:
                    cost = measure(sys.executable, "-c", _READ, path)
                print(f"{suffix}: {rows:,} rows, {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
