"""Parsing and matching the names of sports, teams, markets and selections."""
