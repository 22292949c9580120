"""Who may use the service."""

import os
import secrets
from collections.abc import Awaitable, Callable
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from embedder.errors import InputError

TOKEN_VARIABLE = "SHELFVEC_TOKEN"
_SHORTEST_TOKEN = 16
_MAKE_ONE = f"export {TOKEN_VARIABLE}=$(openssl rand -hex 24)"


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def token_for(host: str) -> str | None:
    """From the environment, since other users of a machine can read a command line."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if token is None and not is_loopback(host):
        raise InputError(f"Other machines could read the catalog at {host!r}, so it needs a token. Run: {_MAKE_ONE}")
    if token is not None and (len(token) < _SHORTEST_TOKEN or not token.isascii() or not token.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} must be {_SHORTEST_TOKEN} or more ASCII characters. Run: {_MAKE_ONE}")
    return token


def guard(token: str | None) -> Callable[..., Awaitable[None]]:
    async def check_host(request: Request) -> None:
        # Any web page can point a name of its own at 127.0.0.1, and would then be allowed to read the answers.
        if not is_loopback(request.url.hostname):
            raise HTTPException(403, f"Use localhost as the host's name, or start the service with {TOKEN_VARIABLE}.")

    async def check_token(
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if given is None or not secrets.compare_digest(given.credentials.encode(), (token or "").encode()):
            raise HTTPException(401, "Send the token as: Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})

    return check_host if token is None else check_token
