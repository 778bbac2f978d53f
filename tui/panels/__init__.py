"""The panels of the monitor's main screen, and their base classes."""
