"""Searching, watching, downloading and serving matches, on top of the providers."""
