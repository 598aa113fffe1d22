"""What the two command lines share."""

import io
import sys


def print_any_text() -> None:
    """Output that is redirected on Windows has a small alphabet. Spell out a letter that it lacks, and do not fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
