"""Conversion of venues' quotes to implied probabilities with standard errors."""
