"""Finds the files that the user downloaded, and runs a script on them."""

import sys
from collections.abc import Callable
from pathlib import Path


def find_file(source: Path | str, *names: str) -> Path:
    """`source` itself if it is a file, or else the first of `names` in it, gzipped or not."""
    source = Path(source)
    if source.is_file():
        return source
    for name in names:
        for path in (source / name, source / f"{name}.gz"):
            if path.is_file():
                return path
    raise FileNotFoundError(f"{source} is neither a file nor a folder with {' or '.join(names)}")


def run_script(main: Callable[[], None]) -> None:
    """Turns bad input into one message and exit code 2, as mmd_dist does."""
    try:
        main()
    except (OSError, EOFError, ValueError) as error:
        print(f"{Path(sys.argv[0]).name}: error: {error}", file=sys.stderr)
        sys.exit(2)
