"""Runs the `matchvol` command for tests."""

import json
import sys

from click.testing import CliRunner

from matchvol.tui.cli.group import cli

SUBPROCESS_COMMAND = (sys.executable, "-c", "from matchvol.tui.cli import main; main()")


def run_command(*arguments, columns=100):
    environment = {"COLUMNS": str(columns)}
    return CliRunner().invoke(cli, list(map(str, arguments)), env=environment, catch_exceptions=False)


def read_json_output(*arguments):
    result = run_command(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
