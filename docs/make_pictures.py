"""Draws the manual's pictures from the bundled fixtures: `python docs/make_pictures.py [NAME...]`.

The fonts are those that Matplotlib bundles, so the pictures do not depend on the system's.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from rich.style import Style
from textual.strip import Strip

from matchvol.tui.app import MatchvolApp
from matchvol.tui.screens.launch import open_matches
from matchvol.tui.session.manager import SessionManager, open_replay_source
from matchvol.tui.session.match_sessions import ReplayOptions
from matchvol.tui.settings import Settings


class Scene(NamedTuple):
    fixtures: str  # separated by spaces; several open the board
    minute: float
    keys: tuple[str, ...] = ()  # pressed once the replay is paused at `minute`
    size: tuple[int, int] = (140, 42)  # columns and rows


SCENES = {
    "monitor": Scene("everton-west-ham", 80),
    "probabilities": Scene("everton-west-ham", 88, ("3",), (120, 32)),
    "prices": Scene("everton-west-ham", 62, ("6", "down", "down"), (140, 42)),
    "board": Scene("everton-west-ham simulated super-bowl-xlvii", 36, (), (120, 9)),
    "position": Scene(
        "everton-west-ham", 10, ("i", *"back draw 3.4 50", "enter", ":", *"83", "enter", "p"), (120, 36)
    ),
}
FIGURES = {"match": ("plot", "everton-west-ham")}  # the arguments of `matchvol`, before `-o`
FIGURE_SIZE = 1200, 1200  # pixels, at most

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE = 10, 20, 16  # pixels
_BRAILLE_DOTS = (0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)  # column and row, by bit
_FONT_DIRECTORY = Path(matplotlib.get_data_path(), "fonts", "ttf")
_RUN_MATCHVOL = "from matchvol.tui.cli import main; main()"
_GLYPH_ALPHA_STEP = 51  # six levels of anti-aliasing keep the palette, and so the file, small


async def capture_screen(scene: Scene) -> list[Strip]:
    settings, options = Settings(), ReplayOptions(start_minute=scene.minute, paused=True)
    async with SessionManager(settings) as manager:
        sources = [open_replay_source(name) for name in scene.fixtures.split()]
        app = MatchvolApp(settings, lambda app: open_matches(app, manager, sources, options))
        async with app.run_test(size=scene.size) as pilot:
            for keys in ((), scene.keys):
                await pilot.press(*keys)
                await pilot.pause()
                while app.workers:  # they read the ticks, and solve a hedge
                    await pilot.pause(0.05)
            await pilot.pause()
            return app.screen._compositor.render_strips()  # Textual's public screenshot is SVG only


@cache
def draw_glyph(char: str, is_bold: bool) -> Image.Image:
    """Return the mask of one cell. Braille and blocks are drawn as shapes, so that they tile exactly."""
    mask = Image.new("L", (CELL_WIDTH, CELL_HEIGHT))
    draw, code = ImageDraw.Draw(mask), ord(char)
    if "⠀" <= char <= "⣿":
        for bit, (column, row) in enumerate(_BRAILLE_DOTS):
            if code >> bit & 1:
                x, y = 1 + column * CELL_WIDTH // 2, 1 + row * CELL_HEIGHT // 4
                draw.rectangle((x, y, x + 2, y + 2), 255)
    elif "▁" <= char <= "█":
        draw.rectangle((0, CELL_HEIGHT - CELL_HEIGHT * (code - ord("▀")) // 8, CELL_WIDTH, CELL_HEIGHT), 255)
    elif "▉" <= char <= "▏":
        draw.rectangle((0, 0, CELL_WIDTH * (ord("▐") - code) // 8 - 1, CELL_HEIGHT), 255)
    else:
        name = "DejaVuSansMono-Bold.ttf" if is_bold and char.isascii() else "DejaVuSansMono.ttf"
        size = FONT_SIZE + ("─" <= char <= "╿")  # so that box-drawing lines reach the cell's edges
        draw.text((0, 15), char, 255, ImageFont.truetype(_FONT_DIRECTORY / name, size), anchor="ls")
    return mask.point(lambda alpha: round(alpha / _GLYPH_ALPHA_STEP) * _GLYPH_ALPHA_STEP)


def draw_picture(strips: list[Strip]) -> Image.Image:
    picture = Image.new("RGB", (strips[0].cell_length * CELL_WIDTH, len(strips) * CELL_HEIGHT))
    for row, strip in enumerate(strips):
        cells = ((char, segment.style or Style()) for segment in strip for char in segment.text)
        for column, (char, style) in enumerate(cells):
            x, y = column * CELL_WIDTH, row * CELL_HEIGHT
            if style.bgcolor:
                picture.paste(style.bgcolor.get_truecolor(), (x, y, x + CELL_WIDTH, y + CELL_HEIGHT))
            if style.color:
                picture.paste(style.color.get_truecolor(), (x, y), draw_glyph(char, bool(style.bold)))
    return picture


def draw_figure(arguments: tuple[str, ...], path: Path) -> Image.Image:
    subprocess.run([sys.executable, "-c", _RUN_MATCHVOL, *arguments, "-o", path], check=True)
    picture = Image.open(path).convert("RGB")
    picture.thumbnail(FIGURE_SIZE, Image.Resampling.LANCZOS)
    return picture


def main() -> None:
    names = [*SCENES, *FIGURES]
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"unknown picture {min(unknown)!r}, expected one of: {', '.join(names)}")
    os.environ.pop("NO_COLOR", None)
    for name in sys.argv[1:] or names:
        path = Path(__file__).with_name(f"{name}.png")
        with tempfile.TemporaryDirectory() as home:  # keeps the user's settings, bets and bookmarks out
            os.environ["MATCHVOL_HOME"] = home
            if name in FIGURES:
                picture = draw_figure(FIGURES[name], Path(home, path.name))
            else:
                picture = draw_picture(asyncio.run(capture_screen(SCENES[name])))
        picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, optimize=True)
        print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
