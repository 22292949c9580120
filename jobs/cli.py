"""The `shelfvec` program: runs a command, and turns its failures into one message and an exit status."""

import os
import sys
from collections.abc import Sequence

from embedder.errors import ShelfvecError, TrainingError
from jobs.arguments import parse
from jobs.printable import printable

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(words: Sequence[str]) -> int:
    try:
        arguments = parse(words)
        from jobs.dispatch import run_command

        status = run_command(arguments)
        sys.stdout.flush()
    except ShelfvecError as error:
        _complain(str(error))
        return 1 if isinstance(error, TrainingError) else 2
    except KeyboardInterrupt:
        _complain("Interrupted. Nothing half-finished was saved.")
        return _INTERRUPTED
    except OSError as error:
        # Python would otherwise try to flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has had enough
            return _PIPE_CLOSED
        _complain(f"{error}.")
        return 1
    return status


def _complain(message: str) -> None:
    sys.stderr.write(f"shelfvec: {printable(message)}\n")


def run() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))


if __name__ == "__main__":
    run()
