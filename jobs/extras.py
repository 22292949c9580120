"""The optional parts of an installation."""

from importlib.util import find_spec

from embedder.errors import InputError

_MODULES = {"ray": ("ray",), "serve": ("fastapi", "fastapi_offline", "uvicorn")}


def require(extra: str, purpose: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise InputError(f"{purpose} needs the {extra} extra. In shelfvec's folder, run: pip install '.[{extra}]'")
