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
        from jobs.commands import run_command

        run_command(arguments)
        sys.stdout.flush()
    except ShelfvecError as error:
        print(f"shelfvec: {printable(str(error))}", file=sys.stderr)  # noqa: T201
        return 1 if isinstance(error, TrainingError) else 2
    except KeyboardInterrupt:
        print("shelfvec: Interrupted. Nothing half-finished was saved.", file=sys.stderr)  # noqa: T201
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would otherwise complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return 0


def run() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))


if __name__ == "__main__":
    run()
