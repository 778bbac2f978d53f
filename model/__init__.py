"""Odds, distributions, fits, match state and edges. No I/O, system clock or UI."""
