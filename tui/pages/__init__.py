"""Panels that open over the whole monitor."""
