"""From parsed arguments to the command that they name, with its settings."""

from argparse import Namespace
from importlib import import_module

import embedder
from jobs.console import print_line, reporting
from jobs.extras import require
from jobs.settings import settings_for


def run_command(arguments: Namespace) -> int:
    if arguments.command is None:
        print_line(f"shelfvec {embedder.__version__}")
        return 0
    family, _, name = arguments.command.rpartition(" ")
    settings = settings_for(arguments.command)()
    if (arguments.overrides or name in ("train", "demo")) and not getattr(arguments, "multirun", False):
        from jobs.config import compose_settings  # Hydra is slow to import

        settings = compose_settings(arguments.overrides, type(settings))
    with reporting() as reporter:
        if name == "submit":
            require("ray", "`submit`")
            from jobs.cluster.submitting import submit

            return submit(arguments.address, arguments.words, arguments.wait, reporter.note)
        getattr(import_module("jobs.rec_commands" if family else "jobs.commands"), name)(arguments, settings, reporter)
        return 0
