"""The process's entry point. It configures the interpreter before anything heavy is imported."""

import atexit
import gc
import io
import os
import sys

lazy from .group import cli

# Every import in these packages is deferred until its first use, since a command needs only a part of each.
# Other libraries load as usual, because they may rely on an import's side effects.
_LAZY_PACKAGES = sys.stdlib_module_names | {"matchvol", "msgspec", "numpy", "rich", "textual"}


def _can_import_lazily(importer: str | None, *imported: object) -> bool:
    return (importer or "").partition(".")[0] in _LAZY_PACKAGES


def main() -> None:
    # The matrices are small, so BLAS threads only add start-up time. This must precede NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up and a match allocate many long-lived objects, which a lower threshold would rescan often.
    gc.set_threshold(200_000)
    sys.set_lazy_imports_filter(_can_import_lazily)
    sys.set_lazy_imports("all")
    atexit.register(gc.freeze)  # so that the interpreter's final collections have nothing to scan
    # Reports contain σ and block characters, which Windows' code page for a redirected stream lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    cli()
