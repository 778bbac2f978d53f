import pytest

from matchvol.model.errors import InputError
from matchvol.tui.settings import load_settings
from tests.tui.cli.runner import read_json_output, run_command


@pytest.fixture
def settings_path(home):
    home.mkdir(exist_ok=True)
    return home / "settings.toml"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings_are_accepted(settings_path, encoding):
    settings_path.write_bytes("# café\r\n[model]\r\ngamma = 2\r\n".encode(encoding))
    assert load_settings().model.gamma == 2


def test_a_markdown_fence_is_ignored(settings_path):
    settings_path.write_text("```toml\n[model]\ngamma = 2\n```\n")
    assert load_settings().model.gamma == 2


def test_choices_are_case_insensitive_and_credentials_are_not(settings_path):
    settings_path.write_text(
        '[model]\nmethod = "Moments"\nfit_on = ["TOTAL"]\ngamma = "2"\n[feeds]\nodds_api_key = "AbC"'
    )
    settings = load_settings()
    assert (settings.model.method, settings.model.fit_on, settings.model.gamma) == ("moments", {"total"}, 2)
    assert settings.feeds.odds_api_key == "AbC"


def test_an_option_overrides_the_file(settings_path):
    settings_path.write_text("[model]\ninflation = 'zero'")
    command = "price", "--rates", 1, 1
    assert read_json_output(*command)["fit"]["inflation"] > 0
    assert read_json_output(*command, "--inflation", "NONE")["fit"]["inflation"] is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[model]\nbankrol = 5", "setting bankrol under [model]; did you mean bankroll under [model]?"),
        ("theme = 'light'", "unknown setting theme; did you mean theme under [display]?"),
        ("[Feed]", "did you mean [feeds]?"),
        ("[model]\ngamma = 0.5", "gamma under [model]: expected a number ≥ 1 and ≤ 1000, got 0.5"),
        ("[model]\ngamma = nan", "got nan"),
        ("[model]\nmethod = 'best'", "method under [model]: expected one of joint, moments, got 'best'"),
        ("[model]\nfit_on = 'total'", "expected a list, each item one of match-odds, correct-score"),
        ("[model]\ncommission = {a = 5}", "expected a table, each value a number ≥ 0 and < 1, got {'a': 5}"),
        ("[display]\ntheme = 'blue'", "expected one of dark, light, got 'blue'"),
        ("[alerts]\non = 'maybe'", "on under [alerts]: expected true or false, got 'maybe'"),
        (
            "[alerts]\nrules = ['minute 9', 'draw abve 3']",
            "rule 2 of rules under [alerts]: unknown word 'abve'",
        ),
        ("[feeds]\nbetfair_locale = 'mars'", "expected one of italy, new_zealand"),
        ("[feeds]\nodds_api_markets = []", "expected a non-empty list, each item a quoted string"),
        ("model = 3", "model: expected a table, got 3"),
        ("[model]\ngamma =", "settings.toml: "),
    ],
)
def test_an_invalid_setting_is_reported(settings_path, text, expected):
    settings_path.write_text(text)
    result = run_command("export", "simulated")
    assert (result.exit_code, result.stdout) == (1, "")
    assert expected in result.stderr


@pytest.mark.parametrize(
    "text",
    ["[feeds]\nbetfair_password = 987654", "[[feeds]]\nodds_api_key = '987654'", "password = '987654'"],
)
def test_an_error_never_shows_a_credential(settings_path, text):
    settings_path.write_text(text)
    with pytest.raises(InputError) as error:
        load_settings()
    assert "987654" not in str(error.value)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("gamma =\u00a02", "no-break space"),
        ("gamma\u00a0= 2", "no-break space"),
        ("method = “joint”", "left double"),
    ],
)
def test_a_lookalike_character_is_named(settings_path, line, name):
    settings_path.write_text(f"[model]\n{line}\n", "utf-8")
    with pytest.raises(InputError, match=f"line 2, column .*{name}"):
        load_settings()
