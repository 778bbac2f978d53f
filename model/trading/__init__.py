"""Payouts, stake sizing, hedging and positions."""
