import subprocess
import sys
from pathlib import Path

import pytest

from tests.tui.cli.runner import SUBPROCESS_COMMAND, run_command

COMMANDS = "demo replay watch matches record download serve doctor export fit price scorecard study regress"


def list_loaded_modules(*arguments):
    script = f"""
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from matchvol.tui.cli import main
sys.argv = ["matchvol", *{arguments!r}]
main()
"""
    return set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.split())


@pytest.mark.parametrize(
    ("arguments", "excluded_modules"),
    [
        (["--version"], {"numpy"}),
        (["--help"], {"rich", "matchvol.model.tracker"}),
        (["price", "--rates", "1", "1", "--json"], {"rich", "matchvol.model.tracker"}),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, excluded_modules):
    loaded = list_loaded_modules(*arguments)
    assert "click" in loaded
    assert not loaded & {"textual", "httpx", "scipy", *excluded_modules}


@pytest.mark.parametrize("command", [*COMMANDS.split(), "completion"])
def test_every_command_is_listed_and_has_examples(command):
    assert f"\n  {command} " in run_command("--help").stdout
    assert f"matchvol {command}" in run_command(command, "--help").stdout.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("words", "expected"), [("re", ["replay", "record", "regress"]), ("fit x --margin o", ["odds-ratio"])]
)
def test_shell_completion(words, expected, monkeypatch):
    assert "_MATCHVOL_COMPLETE=bash_complete" in run_command("completion", "bash").stdout
    monkeypatch.setenv("_CLI_COMPLETE", "bash_complete")  # the runner's program name is `cli`
    monkeypatch.setenv("COMP_WORDS", f"cli {words}")
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    assert run_command().stdout.split() == [f"plain,{word}" for word in expected]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_stdout_is_an_error_without_a_traceback():
    with Path("/dev/full").open("wb") as output:
        command = [*SUBPROCESS_COMMAND, "price", "--rates", "1", "1"]
        result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (
        1,
        "Error: cannot write to stdout: No space left on device\n",
    )


@pytest.mark.parametrize("command", ["replay", "export"])
def test_a_url_in_place_of_a_file_is_not_printed(command):
    result = run_command(command, "http://me:se/cret@127.0.0.1:1/?token=secret")
    assert result.exit_code == 1 and "got a URL" in result.output and "cret" not in result.output
