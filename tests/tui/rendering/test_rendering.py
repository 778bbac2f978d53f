import numpy as np
import pytest
from rich.cells import cell_len

from matchvol.model.pricing.scenarios import Scenario
from matchvol.model.sports import BASEBALL, FOOTBALL, NFL
from matchvol.model.ticks import Match
from matchvol.tui.formatting import (
    abbreviate_name,
    format_amount,
    format_percent,
    format_scenario,
    truncate_text,
)
from matchvol.tui.rendering.borders import draw_notice
from matchvol.tui.rendering.canvas import Canvas
from matchvol.tui.rendering.charts import (
    Chart,
    compute_even_axis,
    draw_sparkline,
    draw_stacked_area,
    replace_braille,
)
from matchvol.tui.rendering.table import TableColumn, draw_table
from matchvol.tui.rendering.text import apply_color, join_parts
from matchvol.tui.theme import PALETTES, ColorRole, build_style, fade_color


@pytest.mark.parametrize("width", range(40))
def test_no_width_truncates_a_number(width):
    columns = [TableColumn("Bet", is_text=True), TableColumn("Odds"), TableColumn("Size", drop_priority=1)]
    canvas = Canvas.create_blank(width, 2)
    draw_table(canvas, columns, [apply_color(ColorRole.TEXT, "Chelsea -10.25", "123.45", "6,789")])
    words = [*str(canvas).split(), *truncate_text("Over 12.5 goals", width).split()]
    numbers = {word.rstrip("…") for word in words if any(char.isdigit() for char in word)}
    assert numbers <= {"-10.25", "123.45", "6,789", "12.5"}
    assert width < 14 or "123.45" in numbers


def test_sparkline_does_not_rescale_its_values():
    canvas = Canvas.create_blank(4, 1)
    draw_sparkline(canvas, np.array([0.125, 0.25, np.nan, 0.5]), ColorRole.HOME)
    assert str(canvas) == "▁▂ ▄"


def test_chart_plots_points_in_range_and_prints_without_escape_codes(capsys):
    canvas = Canvas.create_blank(6, 3)
    chart = Chart(canvas, (0, 1), (0, 1), [(0, "0"), (1, "1")], [(0, "0"), (1, "1")])
    chart.draw_points([0, 1, 2, np.nan], [0, 1, 0.5, 0.5], ColorRole.HOME)
    canvas.print_to_stdout()
    assert capsys.readouterr().out.splitlines() == ["1┤   ⠈", "0┤⡀   ", "  0  1"]


def test_probability_is_never_rounded_to_0_or_100_percent():
    actual = [format_percent(p) for p in (0, 0.0001, 0.9999, 1, None)]
    assert actual == ["0.0%", "<0.1%", ">99.9%", "100.0%", "–"]


def test_join_parts_skips_empty_and_oversized_parts_and_mutes_strings():
    line = join_parts(["a", "", "too long", [("b", ColorRole.GOOD)]], 5)
    assert line == [("a", ColorRole.MUTED), (" · ", ColorRole.FAINT), ("b", ColorRole.GOOD)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("", []), ("stake", [" stake"]), ("feed down for 123456 s", [" feed down", " for…"])],
)
def test_notice_wraps_to_max_rows_without_splitting_a_number(text, expected):
    canvas = Canvas.create_blank(11, 3)
    assert draw_notice(canvas, text, ColorRole.BAD, max_rows=2) == len(expected)
    assert str(canvas).rstrip().splitlines() == expected


def test_table_drops_a_column_before_truncating_a_no_truncate_column():
    canvas = Canvas.create_blank(20, 2)
    columns = [TableColumn("Bet", is_text=True, no_truncate=True), TableColumn("Size", drop_priority=1)]
    draw_table(canvas, columns, [[("Back Chelsea -0.25", ColorRole.TEXT), ("500", ColorRole.TEXT)]])
    assert str(canvas) == "Bet\nBack Chelsea -0.25"


def test_abbreviated_names_stay_distinct():
    assert abbreviate_name("Manchester United", 8) == "Man Utd"
    assert abbreviate_name("Manchester City", 8) == "Man City"
    assert abbreviate_name("1. FSV Mainz 05", 14) == "FSV Mainz"
    assert abbreviate_name("Real Madrid", 8, "Atletico Madrid") == "Real"
    assert abbreviate_name("Bosnia & Herzegovina", 18) == "Bosnia"


@pytest.mark.parametrize(
    ("width", "expected"),
    [(18, "Cincinnati Bengals"), (16, "Cin. Bengals"), (11, "C. Bengals"), (8, "Bengals")],
)
def test_a_shortened_word_is_marked(width, expected):
    assert abbreviate_name("Cincinnati Bengals", width, "Detroit Lions") == expected


@pytest.mark.parametrize("row_count", [4, 5, 6, 7, 10, 13, 18, 25, 41])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (0.95, 1.65), (11.25, 14.5), (0, 37.4)])
def test_an_even_axis_covers_the_range_with_equally_spaced_ticks(low, high, row_count):
    y_range, ticks = compute_even_axis(low, high, row_count, str)
    chart = Chart(Canvas.create_blank(40, row_count + 1), (0, 1), y_range, [], ticks)
    assert y_range[0] <= low < high <= y_range[1]
    assert len(set(np.diff([chart.get_row(value) for value, _ in ticks]))) == 1


def test_each_band_of_a_stacked_area_has_its_share_of_the_height():
    shares, colors = np.random.default_rng(1).dirichlet([2, 1, 2], 50).T, [5, 6, 7]
    canvas = Canvas.create_blank(50, 10)
    draw_stacked_area(canvas, shares, colors)
    filled = np.where(canvas.chars == ord(" "), 0, canvas.chars.astype(int) - ord("▀")) / 8
    for band, color in zip(shares, colors, strict=True):
        heights = filled * (canvas.foreground == color) + (1 - filled) * (canvas.background == color)
        is_thick = shares[1] > 0.1  # a thinner middle band may be inside one cell
        assert heights.sum(axis=0)[is_thick] / 10 == pytest.approx(band[is_thick], abs=1 / 80)


def compute_luminance(color):
    channels = np.array([int(color[i : i + 2], 16) / 255 for i in (1, 3, 5)])
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("palette", PALETTES.values(), ids=PALETTES)
def test_every_text_color_has_wcag_contrast(palette):
    for color in palette[ColorRole.MUTED :]:
        darker, lighter = sorted((compute_luminance(color), compute_luminance(palette.background)))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, color


@pytest.mark.parametrize("theme", PALETTES)
@pytest.mark.parametrize("strength", [0.2, 0.35, 0.5, 1])
def test_team_colors_are_distinct_in_256_colors_and_greyscale(theme, strength):
    def resolve_tint(role, depth):
        style = build_style(theme, ColorRole.TEXT, fade_color(role, strength), depth=depth)
        return style.bgcolor.get_truecolor()

    home, away = resolve_tint(ColorRole.HOME, "256"), resolve_tint(ColorRole.AWAY, "256")
    assert home.blue > home.red + 40 and away.red > away.blue + 40
    greys = {resolve_tint(role, "grey") for role in (ColorRole.HOME, ColorRole.DRAW, ColorRole.AWAY)}
    assert len(greys) == 3 and all(len(set(grey)) == 1 for grey in greys)


def test_replace_braille_uses_blocks_for_traces_and_dots_for_faint_curves():
    canvas = Canvas.create_blank(4, 1)
    canvas.draw_spans(0, 0, [("⠉⣀", ColorRole.ACCENT), ("⠉⣿", ColorRole.FAINT)])
    replace_braille(canvas)
    assert str(canvas) == "▀▄··"


@pytest.mark.parametrize("name", ["บุรีรัมย์ ยูไนเต็ด", "मोहन बागान", "ガンバ大阪"])
def test_combining_marks_are_drawn_in_their_base_cell(name):
    canvas = Canvas.create_blank(30, 1)
    assert canvas.draw_text(0, 0, name) == cell_len(name)
    [segments] = canvas.render_segments([0], "dark")
    line = "".join(segment.text for segment in segments)
    assert (line.rstrip(), str(canvas), cell_len(line)) == (name, name, 30)


@pytest.mark.parametrize(
    ("amount", "expected"),
    [(9.5, "9.5"), (1234, "1,234"), (999_499, "999k"), (999_500, "1.0m"), (2.5e7, "25m")],
)
def test_an_amount_fits_a_column_of_five_cells(amount, expected):
    assert format_amount(amount) == expected


@pytest.mark.parametrize(
    ("sport", "expected"), [(FOOTBALL, "Rovers goal"), (BASEBALL, "Rovers run"), (NFL, "Rovers +7")]
)
def test_a_scenario_is_named_in_the_unit_of_its_sport(sport, expected):
    scenario = Scenario().add_score("home", sport.usual_score)
    assert format_scenario(scenario, Match("Rovers", "Town", sport=sport)) == expected
