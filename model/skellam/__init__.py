"""Feng, Polson and Xu's model: each side's goals are a Poisson count."""
