"""Shared by the score models: their interface, their result types and the solver."""
