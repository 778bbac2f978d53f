"""Detection of quotes whose price differs significantly from a forecast."""
