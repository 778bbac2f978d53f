"""The `matchvol` command group."""

import errno
import sys
from collections.abc import Callable
from typing import Any

import click

from ...model.errors import InputError
lazy from .analysis import run_regress, run_scorecard
lazy from .completion import run_completion
lazy from .doctor import run_doctor
lazy from .download import run_download
lazy from .export import run_export
lazy from .inspect import run_inspect
lazy from .matches import run_matches
lazy from .options import discard_output
lazy from .plot import run_plot
lazy from .position import run_ledger, run_position
lazy from .pricing import run_fit, run_price
lazy from .record import run_record
lazy from .replay import run_demo, run_replay
lazy from .serve import run_serve
lazy from .study import run_study
lazy from .watch import run_pick, run_watch

# In the order of `--help`. Each lambda defers its command's import until that command is requested.
_COMMAND_LOADERS: frozendict[str, Callable[[], click.Command]] = frozendict(
    demo=lambda: run_demo,
    replay=lambda: run_replay,
    watch=lambda: run_watch,
    matches=lambda: run_matches,
    record=lambda: run_record,
    download=lambda: run_download,
    serve=lambda: run_serve,
    doctor=lambda: run_doctor,
    inspect=lambda: run_inspect,
    export=lambda: run_export,
    plot=lambda: run_plot,
    fit=lambda: run_fit,
    price=lambda: run_price,
    position=lambda: run_position,
    ledger=lambda: run_ledger,
    scorecard=lambda: run_scorecard,
    study=lambda: run_study,
    regress=lambda: run_regress,
    completion=lambda: run_completion,
)


class LazyGroup(click.Group):
    """Loads subcommands on demand, and reports an `InputError` as a message with exit status 1."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMAND_LOADERS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _COMMAND_LOADERS[cmd_name]() if cmd_name in _COMMAND_LOADERS else None

    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            try:
                return super().main(*arguments, **options)
            finally:
                sys.stdout.flush()
        except OSError as error:  # the commands report the errors of the files that they name
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE):
                raise
            discard_output(sys.stdout)
            sys.exit(f"Error: cannot write to {error.filename or 'stdout'}: {error.strerror}")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="matchvol", prog_name="matchvol")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """Watch a match through its betting odds. With no command, opens the picker.

    \b
    Examples:
      matchvol demo
      matchvol watch arsenal
      matchvol replay match.csv --at 60 --paused
      matchvol price --rates 1.5 1.1
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(run_pick)
