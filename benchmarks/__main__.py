"""Runs every benchmark, or those named, each in its own process so that they share no cache."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.common import DATA_DIRECTORY

if not DATA_DIRECTORY.is_dir():
    sys.exit("The benchmarks need the real data, in ../shared/data.")
benchmark_names = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if "\ndef main(" in path.read_text("utf-8")
]
environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as `matchvol` sets it
exit_statuses = [
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=environment).returncode
    for name in sys.argv[1:] or benchmark_names
]
sys.exit(any(exit_statuses))
