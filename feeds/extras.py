"""The optional dependencies."""

from importlib.util import find_spec

from ..model.errors import InputError


class MissingExtraError(InputError, ImportError):
    pass


def require_analysis_extra(library: str) -> None:
    """Raise `MissingExtraError` unless `library` is installed. This does not import it."""
    if not find_spec(library):
        raise MissingExtraError(
            f"{library} is not installed; in matchvol's source directory, run: pip install '.[analysis]'"
        )
