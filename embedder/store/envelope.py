"""What every manifest has in common: a format's name and version, a hash of itself, and a list of files."""

from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from typing import Annotated, Any, Generic, Protocol, TypeVar

import msgspec

from embedder.errors import ModelError

FILE_NAME = r"[a-z]+-[0-9a-f]{16}\.[a-z]+"


@dataclass(frozen=True)
class StoredFile:
    # The pattern admits no path, so a manifest cannot point outside its folder.
    name: Annotated[str, msgspec.Meta(pattern=rf"\A{FILE_NAME}\Z")]
    size: int
    sha256: str


class ListsFiles(Protocol):
    @property
    def files(self) -> dict[str, StoredFile]: ...


M = TypeVar("M", bound=ListsFiles)


@dataclass(frozen=True)
class _Envelope:
    """The part of the format that never changes, so that any version can say why it cannot read another."""

    format: str
    format_version: int
    sha256: str = ""
    model: Any = None


@dataclass(frozen=True)
class Format(Generic[M]):
    noun: str
    version: int
    manifest: type[M]
    command: str
    """The one that writes it."""

    @property
    def name(self) -> str:
        return f"shelfvec-{self.noun}"

    def is_format_of(self, content: bytes) -> bool:
        """Even of a manifest that is too damaged to decode."""
        return f'"format": "{self.name}"'.encode() in content[:100]

    def is_other_than(self, content: bytes) -> bool:
        return b'"format": "shelfvec-' in content[:100] and not self.is_format_of(content)

    def encode(self, manifest: Any) -> bytes:
        model = msgspec.to_builtins(replace(manifest, format_version=self.version))
        envelope = _Envelope(self.name, self.version, _digest(model), model)
        return msgspec.json.format(msgspec.json.encode(envelope)) + b"\n"

    def decode(self, content: bytes, where: object) -> M:
        try:
            envelope = msgspec.json.decode(content, type=_Envelope)
            if self.is_other_than(content):
                raise ModelError(
                    f"{where} holds a {envelope.format.replace('-', ' ')[:40]}, not a {self.noun}. "
                    f"Give a folder that `{self.command}` wrote."
                )
            if envelope.format_version > self.version:
                raise ModelError(
                    f"{where} has {self.noun} format {envelope.format_version}, and this shelfvec reads up to "
                    f"{self.version}. Upgrade shelfvec."
                )
            if envelope.sha256 != _digest(envelope.model):
                raise damaged(where, "its manifest was altered")
            # Twice, because msgspec leaves a default on the class, where `vars` and its own encoder do not look.
            once: Any = msgspec.convert(envelope.model, self.manifest)
            return msgspec.convert(asdict(once), self.manifest)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise damaged(where, f"its manifest cannot be read ({error})") from None


def _digest(model: object) -> str:
    return sha256(msgspec.json.encode(model, order="sorted")).hexdigest()


def damaged(where: object, cause: str) -> ModelError:
    return ModelError(f"The model in {where} is damaged: {cause}. Restore it from a copy, or train it again.")
