"""The `svmfleet` command: its subcommands, and how a failure becomes one message and an exit status."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from svmfleet.cli.terminal import tell
from svmfleet.core.errors import InputError, SvmfleetError

# Each command, and the module of this package that defines it under the same name.
_COMMANDS = {
    "tune": "tune",
    "predict": "predict",
    "optimise": "optimise",
    "compare": "compare",
    "export": "export",
    "ui": "ui",
    "demo": "demo",
    "master": "fleet",
    "worker": "fleet",
    "submit": "tune",
    "jobs": "fleet",
    "workers": "fleet",
    "watch": "fleet",
    "cancel": "fleet",
    "result": "fleet",
    "resume": "fleet",
    "delete": "fleet",
}
_SPELLINGS = {"optimize": "optimise"}


class _Commands(click.Group):
    """Imports a command's module only when the command is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        cmd_name = _SPELLINGS.get(cmd_name, cmd_name)
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{_COMMANDS[cmd_name]}"), cmd_name)
        return command


@click.group("svmfleet", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="svmfleet")
def cli() -> None:
    """Find the best support-vector model for a table, on one PC or on every PC in the lab."""


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, 2 for bad input or usage, 130 after Ctrl-C, or 1 for other failures."""
    try:
        return int(cli.main(arguments, "svmfleet", standalone_mode=False, windows_expand_args=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort as abort:
        tell(" ".join(["Interrupted.", *getattr(abort.__cause__, "__notes__", ())]))
        return 130
    except (SvmfleetError, OSError) as error:
        tell(f"Error: {error}")
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        tell("Error: this machine ran out of memory")
        return 1


def main() -> None:
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"  # macOS's BLAS can be limited only before it is loaded
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows' code pages lack most scripts
    status = run()
    gc.freeze()  # spares the exit a walk through all of numba's objects
    sys.exit(status)
