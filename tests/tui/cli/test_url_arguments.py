"""A URL where a file is expected may contain a password, so no command prints it."""

import pytest

from tests.tui.cli.runner import run_command

URL = "http://me:secret@127.0.0.1:1/odds?token=secret"


@pytest.mark.parametrize(
    "arguments",
    [
        *("study URL", "study URL URL", "plot URL -o plot.png", "scorecard URL", "regress URL URL"),
        *("inspect URL", "fit URL", "export URL URL", "serve URL"),
        "price --season URL --teams Ajax PSV",
    ],
)
def test_a_url_is_refused_and_not_printed(arguments):
    result = run_command(*arguments.replace("URL", URL).split())
    assert result.exit_code and "got a URL" in result.output and "secret" not in result.output
