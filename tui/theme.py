"""Colour roles, and the palettes that map them to terminal colours.

A colour is an integer, so that a canvas can store one per cell in an array. Its bits hold a `ColorRole`,
a fade level towards the background, and the `BOLD` flag.
"""

from enum import IntEnum
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from rich.color import Color, blend_rgb, parse_rgb_hex
from rich.style import Style

type ColorDepth = Literal["full", "256", "grey"]


class ColorRole(IntEnum):
    """Each value is the index of a `Palette` field."""

    BACKGROUND = 0
    SURFACE = 1
    FAINT = 2
    MUTED = 3
    TEXT = 4
    HOME = 5
    DRAW = 6
    AWAY = 7
    ACCENT = 8
    GOOD = 9
    WARNING = 10
    BAD = 11


RESULT_COLORS = ColorRole.HOME, ColorRole.DRAW, ColorRole.AWAY  # in the order of a `Result`
QUALITY_COLORS = {"good": ColorRole.GOOD, "fair": ColorRole.WARNING, "poor": ColorRole.BAD}
ROLE_MASK, FADE_MASK, BOLD = 0x00F, 0x0F0, 0x100
_FADE_LEVELS = 16


@lru_cache(maxsize=256)
def fade_color(color: int, strength: float) -> int:
    """Return `color` blended with the background: `strength` is 1 for unchanged and 0 for the faintest."""
    return color & ~FADE_MASK | min(max(round((1 - strength) * _FADE_LEVELS), 0), _FADE_LEVELS - 1) << 4


def get_result_color(margin: float) -> ColorRole:
    return ColorRole.HOME if margin > 0 else ColorRole.AWAY if margin < 0 else ColorRole.DRAW


class Palette(NamedTuple):
    background: str
    surface: str
    faint: str
    muted: str
    text: str
    home: str
    draw: str
    away: str
    accent: str
    good: str
    warning: str
    bad: str


# The teams are blue and orange, which are distinct under every common colour vision deficiency.
PALETTES = frozendict(
    dark=Palette(
        background="#111317", surface="#1f2229", faint="#444a58", muted="#8f97a8", text="#e4e8f0",
        home="#5aa9ff", draw="#a8b0bf", away="#ff9f45", accent="#c9a2ff",
        good="#4fdca8", warning="#f2d15f", bad="#ff6b7a",
    ),
    light=Palette(
        background="#fcfcfc", surface="#ebecee", faint="#b9bec8", muted="#5f6877", text="#1b212c",
        home="#1467c8", draw="#687184", away="#bb5000", accent="#7a3cc8",
        good="#007a58", warning="#8a6400", bad="#c8243a",
    ),
)  # fmt: skip

# The nearest of the 256 ANSI colours to a faint tint is a grey, so each hue lists its own codes, from full
# strength down in eighths. A tint fainter than the last code maps to a grey.
_ANSI_RAMPS = {
    "dark": {
        ColorRole.HOME: (75, 75, 68, 32, 25, 24, 17), ColorRole.AWAY: (215, 215, 172, 172, 130, 94, 52),
        ColorRole.ACCENT: (183, 141, 140, 97, 97, 60), ColorRole.GOOD: (79, 79, 36, 29, 29, 23, 22),
        ColorRole.WARNING: (221, 185, 179, 136, 100), ColorRole.BAD: (204, 204, 167, 131, 124, 88, 52),
    },
    "light": {
        ColorRole.HOME: (26, 26, 32, 68, 111, 117, 153), ColorRole.AWAY: (130, 166, 172, 173, 215, 216, 223),
        ColorRole.ACCENT: (92, 98, 98, 140, 141, 183, 189), ColorRole.GOOD: (29, 29, 36, 72, 79, 115, 158),
        ColorRole.WARNING: (94, 136, 136, 179, 179, 186, 223),
        ColorRole.BAD: (160, 160, 167, 174, 210, 217, 224, 224),
    },
}  # fmt: skip
_GREY_STRENGTHS = {ColorRole.HOME: 1.0, ColorRole.AWAY: 0.72, ColorRole.DRAW: 0.5}


@cache
def build_style(
    theme: str, foreground: int, background: int, opaque: bool = True, depth: ColorDepth = "full"
) -> Style:
    """Unless `opaque`, the TEXT and BACKGROUND roles use the terminal's default colours."""
    color, bgcolor = (
        _resolve_color(theme, color, depth) if opaque or color & ~BOLD != default else None
        for color, default in ((foreground, ColorRole.TEXT), (background, ColorRole.BACKGROUND))
    )
    return Style(color=color, bgcolor=bgcolor, bold=bool(foreground & BOLD) or None)


def _resolve_color(theme: str, color: int, depth: ColorDepth) -> Color:
    palette, role, fade = PALETTES[theme], ColorRole(color & ROLE_MASK), (color & FADE_MASK) >> 4
    if depth == "256" and fade // 2 < len(ramp := _ANSI_RAMPS[theme].get(role, ())):
        return Color.from_ansi(ramp[fade // 2])
    strength = 1 - fade / _FADE_LEVELS
    if depth == "grey" and role in _GREY_STRENGTHS:
        role, strength = ColorRole.TEXT, strength * _GREY_STRENGTHS[role]
    blend = blend_rgb(parse_rgb_hex(palette.background[1:]), parse_rgb_hex(palette[role][1:]), strength)
    if depth == "full":
        return Color.from_triplet(blend)
    step = round((0.3 * blend.red + 0.59 * blend.green + 0.11 * blend.blue - 8) / 10)
    return Color.from_ansi(232 + step if step < 24 else 231)  # the greys are 8, 18… 238, and then white
