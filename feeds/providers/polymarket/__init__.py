"""Polymarket: its catalogue (Gamma), its order books (CLOB) and its price history (Data API)."""
