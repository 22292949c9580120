"""Sending a command to a cluster through the Ray Jobs API."""

import asyncio
import logging
import os
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any

from embedder.errors import InputError, quoted
from embedder.locations import is_uri
from jobs.arguments import parse
from jobs.cluster.code import staged_code
from jobs.config import compose_settings, sweep
from jobs.printable import printable
from jobs.settings import settings_for

_PATHS = (
    *("catalog", "model", "file", "out", "queries", "labels", "align_to", "upsert", "delete", "sync"),
    *("valid", "items", "users", "texts", "word_vectors", "among"),
)
_ON_RAY = ("train", "embed", "export", "rec train")


def submit(address: str, words: Sequence[str], wait: bool, note: Callable[[str], None]) -> int:
    """Returns the job's own exit status, or 0 without `wait`."""
    words = checked_command(words)
    if not address.startswith(("http://", "https://")):
        raise InputError(
            f"--address is the URL of Ray's dashboard, such as http://127.0.0.1:8265, not {quoted(address)}."
        )
    # Ray would let these win over the address that it is given.
    for variable in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
        os.environ.pop(variable, None)
    from ray.exceptions import AuthenticationError
    from ray.job_submission import JobSubmissionClient

    logging.getLogger("ray").setLevel(logging.ERROR)
    logging.getLogger("ray.dashboard.modules.dashboard_sdk").setLevel(logging.ERROR)
    try:
        client = JobSubmissionClient(address.rstrip("/"))
        with staged_code() as code:
            entrypoint = shlex.join(["python", "-m", "jobs.cli", *words])
            job = client.submit_job(entrypoint=entrypoint, runtime_env={"working_dir": str(code)})
    except AuthenticationError:
        raise InputError(f"The cluster at {address} needs its token. Set RAY_AUTH_TOKEN to it.") from None
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot submit to {address}: {str(error).splitlines()[0]}") from None
    if not wait:
        sys.stdout.write(f"{job}\n")
        return 0
    note(f"Submitted {job}. Ctrl-C leaves it running; `ray job stop --address {address} {job}` ends it.")
    return _follow(client, job, note)


def checked_command(words: Sequence[str]) -> list[str]:
    """Mistakes come out here, not after a wait in the cluster's queue."""
    words = list(words[1:] if words and words[0] == "shelfvec" else words)
    if not words or words[0] == "submit":
        raise InputError("Give a command after --, as in: -- train s3://shop/catalog --out s3://shop/model")
    arguments = parse(words)
    for overrides in sweep(arguments.overrides) if getattr(arguments, "multirun", False) else [arguments.overrides]:
        compose_settings(overrides, settings_for(arguments.command or ""))
    given = [getattr(arguments, name, None) for name in _PATHS if arguments.command != "demo"]
    for path in (str(one) for paths in given if paths for one in (paths if isinstance(paths, list) else [paths])):
        if not is_uri(path) and not PurePosixPath(path).is_absolute():
            raise InputError(
                f"No data is sent with a job, and its own folder is temporary, so {quoted(path)} would mean nothing "
                "there. Give a URI, or an absolute path on the cluster."
            )
    chooses_runner = any(override.startswith("runner=") for override in arguments.overrides)
    return [*words, "runner=ray"] if arguments.command in _ON_RAY and not chooses_runner else words


def _follow(client: Any, job: str, note: Callable[[str], None]) -> int:
    async def print_log() -> None:
        async for text in client.tail_job_logs(job):
            sys.stdout.write("\n".join(map(printable, text.split("\n"))))
            sys.stdout.flush()

    from aiohttp import ClientError

    try:
        asyncio.run(print_log())
    except (RuntimeError, ClientError) as error:
        note(f"The log was cut off ({error}). Still waiting for the job.")
    while not (facts := client.get_job_info(job)).status.is_terminal():
        time.sleep(1)
    if facts.status == "SUCCEEDED":
        return 0
    if not (status := facts.driver_exit_code):
        note(f"The job ended as {facts.status}: {facts.message}")
    # A signal's number comes back negative, and a shell would report it above 128.
    return 1 if not status else status if status > 0 else 128 - status
