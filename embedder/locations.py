"""A file or a folder on this machine, or at any URI that pyarrow or fsspec opens."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from embedder.errors import InputError, ShelfvecError
from embedder.files import replacing


def is_uri(place: object) -> bool:
    return isinstance(place, str) and re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", place) is not None


@dataclass(frozen=True)
class Location:
    files: Any
    """A pyarrow file system."""
    path: str
    name: str
    """For messages: as the user gave it, less any password or options."""

    def __str__(self) -> str:
        return self.name

    def __truediv__(self, inner: str | PurePosixPath) -> "Location":
        return replace(self, path=f"{self.path}/{inner}", name=f"{self.name}/{inner}")

    @property
    def is_local(self) -> bool:
        return self.files.type_name == "local"

    def beside(self, name: str) -> "Location":
        return replace(self, path=str(PurePosixPath(self.path).with_name(name)))

    def exists(self) -> bool:
        return self.files.get_file_info(self.path).type.name != "NotFound"

    def is_folder(self) -> bool:
        return self.files.get_file_info(self.path).type.name == "Directory"

    def contents(self) -> list[PurePosixPath]:
        """Every file in a folder, at any depth. A folder that does not exist has none."""
        from pyarrow.fs import FileSelector

        found = self.files.get_file_info(FileSelector(self.path, allow_not_found=True, recursive=True))
        top = self.path.strip("/")
        return sorted(PurePosixPath(entry.path.strip("/")).relative_to(top) for entry in found if entry.is_file)

    def read(self) -> bytes:
        if self.is_local:  # It may be a pipe, which pyarrow cannot open.
            return Path(self.path).read_bytes()
        with self.files.open_input_stream(self.path, compression=None) as stream:
            return stream.read()

    def write(self, content: bytes | pa.Buffer) -> None:
        """Whole or not at all. An object store shows nothing before the upload is complete."""
        self._make_parent()
        if self.is_local:
            with replacing(Path(self.path)) as draft:
                draft.write_bytes(content)
        else:
            with self.files.open_output_stream(self.path, compression=None) as stream:
                stream.write(content)

    def copy_to(self, other: "Location") -> None:
        other._make_parent()
        with (
            self.files.open_input_stream(self.path, compression=None) as source,
            other.files.open_output_stream(other.path, compression=None) as sink,
        ):
            sink.upload(source)

    def move_to(self, other: "Location") -> None:
        other._make_parent()
        self.files.move(self.path, other.path)

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            (self.files.delete_dir if self.is_folder() else self.files.delete_file)(self.path)

    def _make_parent(self) -> None:
        # An object store has no folders, and making one would take rights over the whole bucket.
        if self.files.type_name not in ("s3", "gcs"):
            self.files.create_dir(str(PurePosixPath(self.path).parent))


def locate(place: str | os.PathLike[str]) -> Location:
    import pyarrow.fs

    if not is_uri(place):
        path = Path(place).expanduser()
        return Location(
            pyarrow.fs.LocalFileSystem(),
            path.resolve().as_posix() if path.is_dir() else path.absolute().as_posix(),
            str(path),
        )
    uri = str(place)
    name = re.sub(r"(?<=://)[^/]*@|\?.*", "", uri).rstrip("/")
    try:
        if uri.partition(":")[0].lower() in ("file", "s3", "gs", "gcs", "hdfs", "viewfs", "abfs", "abfss"):
            files, inner = pyarrow.fs.FileSystem.from_uri(uri)
        else:
            import fsspec

            opened, inner = fsspec.core.url_to_fs(uri)
            files = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(opened))
    except (OSError, ValueError, ImportError, pa.ArrowException) as error:
        raise InputError(f"Cannot open {name}: {str(error).replace(uri, name)}. Check the address.") from None
    return Location(files, inner.rstrip("/"), name)


@contextmanager
def explaining(action: str, place: Location, kind: type[ShelfvecError] = InputError) -> Iterator[None]:
    """Turns a failure of the storage into a message, such as: Cannot read s3://shop/products."""
    try:
        yield
    except OSError as error:
        cause = (
            os.strerror(error.errno)
            if error.errno
            else "it does not exist"
            if isinstance(error, FileNotFoundError)
            else error
        )
        mend = "Check the path" if action == "read" else "Free some space or choose another --out"
        raise kind(f"Cannot {action} {place}: {cause}. {mend}.") from None


def check_apart(out: Location, inputs: list[Location]) -> None:
    for source in inputs:
        paths = [Path(place.path).resolve() if place.is_local else Path(place.path) for place in (out, source)]
        if out.files.type_name == source.files.type_name and paths[0].is_relative_to(paths[1]):
            raise InputError(f"Writing {out} would change {source}, which this command reads. Choose another --out.")
