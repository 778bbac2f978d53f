"""The exception type for errors that the user can correct."""


class InputError(ValueError):
    """Invalid input or a failed feed. The message gives the cause and, if there is one, the remedy."""
