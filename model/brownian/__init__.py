"""Polson and Stern's model: the lead is a Brownian motion with drift."""
