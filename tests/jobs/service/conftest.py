import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import uvicorn

import embedder
from jobs.service.app import create_app
from jobs.service.server import listening
from jobs.service.watching import Watcher


@contextmanager
def running(folder, token):
    watcher = Watcher(embedder.load(folder, device="cpu"))
    server = uvicorn.Server(uvicorn.Config(create_app(watcher, token), log_config=None, ws="none"))
    with listening("127.0.0.1", 0) as listener, watcher.running():
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Starts a real server on loopback, and gives a client for it."""
    with ExitStack() as stack:
        yield lambda folder, token=None: stack.enter_context(running(folder, token))


@pytest.fixture(scope="module")
def client(model_folder):
    with running(model_folder, None) as client:
        yield client
