"""Betfair stream files, historic or recorded live."""
