"""The copy of shelfvec that goes to a cluster."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

_PACKAGES = ("conf", "embedder", "jobs", "recsys")
_SUFFIXES = (".py", ".yaml", ".html", ".css", ".js")


@contextmanager
def staged_code() -> Iterator[Path]:
    """Only the packages' own source. Ray would upload all of a working directory, data and `.env` included."""
    with TemporaryDirectory(prefix="shelfvec-code-") as folder:
        for package in _PACKAGES:
            home = Path(str(files(package)))
            for path in home.rglob("*"):
                inner = path.relative_to(home)
                if path.suffix in _SUFFIXES and not any(part.startswith(".") for part in inner.parts):
                    (copy := Path(folder, package, inner)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, copy)
        yield Path(folder)
