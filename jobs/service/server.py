"""Starting and stopping the service."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress

import embedder
from embedder.errors import InputError
from embedder.locations import locate
from jobs.extras import require


def serve(folder: str, host: str, port: int, device: str, note: Callable[[str], None]) -> None:
    require("serve", "`serve`")
    # Requests already run side by side. Split over every core too, each would wait on any other busy program.
    # The libraries read this as they load, so it comes before they do.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    import uvicorn

    from jobs.service.access import token_for
    from jobs.service.app import create_app
    from jobs.service.watching import Watcher

    token, watcher = token_for(host), Watcher(embedder.load(folder, device=device))
    # The first request should not be the one that pays for opening the networks and the index.
    watcher.model.embed(["warm up"])
    with suppress(InputError):
        watcher.model.similar(text="warm up", k=1)
    # A filter that matches nothing is the caller's business, not the log's.
    logging.getLogger("embedder.lookup").setLevel(logging.ERROR)
    config = uvicorn.Config(create_app(watcher, token), log_level="warning", ws="none", timeout_graceful_shutdown=10)
    with listening(host, port) as listener, watcher.running(), suppress(KeyboardInterrupt):
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        note(f"Serving {locate(folder)} at {address} (the API is described at {address}/docs). Ctrl-C stops it.")
        uvicorn.Server(config).run([listener])


def listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
    # Connections inherit this. Without it, each small answer would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
