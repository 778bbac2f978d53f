"""Odds tables: `schema` infers how a table is laid out, and `reader` follows that schema."""
