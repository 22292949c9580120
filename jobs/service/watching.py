"""Following the model's folder, so that an update or a retrain needs no restart."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from embedder import Model

log = logging.getLogger("embedder.service")

_EVERY_SECONDS, _RETRY_SECONDS = 0.25, 2.0


class Watcher:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.trouble: str | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = Event()
        Thread(target=self._watch, args=(stop,), name="shelfvec-watcher", daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _watch(self, stop: Event) -> None:
        while not stop.wait(_RETRY_SECONDS if self.trouble else _EVERY_SECONDS):
            try:
                if self.model.refresh():
                    log.info(f"Now serving revision {self.model.revision}.")
                self.trouble = None
            # Whatever went wrong with the new model, the one in memory still answers.
            except Exception as error:
                if str(error) != self.trouble:
                    log.warning(f"Still serving revision {self.model.revision}. {error}")
                self.trouble = str(error) or repr(error)
