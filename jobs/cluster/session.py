"""Joining a cluster, or starting a private one on this machine."""

import logging
import os
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from embedder.errors import InputError, quoted
from jobs.cluster.code import staged_code

_CONNECT_SECONDS = 5
_IN_A_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":
        # Ray reads these as it is imported. They keep it off the network, and would break a real cluster.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        os.environ.setdefault("GLOO_SOCKET_IFNAME", next(name for _, name in socket.if_nameindex() if name[:2] == "lo"))
    elif address != "auto":
        _check_reachable(address)
    import ray

    if ray.is_initialized():  # The caller's own session is the caller's to end.
        yield
        return
    with staged_code() as code, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="ray")
        # The workers must run this very code. A submitted job has brought it already.
        options: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
        environment = None if address == "local" or _IN_A_JOB in os.environ else {"working_dir": str(code)}
        try:
            ray.init(address, runtime_env=environment, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise InputError(f"Cannot use Ray at {quoted(address)}: {error}") from None
        try:
            yield
        finally:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    if "://" in address:
        raise InputError(
            f"runner.address takes the HOST:PORT of a cluster that this machine belongs to, not {quoted(address)}. "
            "From outside it, use `shelfvec submit`."
        )
    try:
        parts = urlsplit(f"//{address}")
        socket.create_connection((parts.hostname or "", parts.port or 0), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise InputError(f"No Ray cluster answers at {quoted(address)}: {error}. Check runner.address.") from None
