"""Analyses over many ticks or many games. None of them runs on the tick path."""
