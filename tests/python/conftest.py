import sys

from harness import PROGRAM
from python_support import PACKAGE_FOLDER

sys.path.insert(0, str(PACKAGE_FOLDER))

# Python cannot load an extension that was built with the sanitizers. tests/api covers the C API
# under them.
if PROGRAM.exists() and b"__asan_init" in PROGRAM.read_bytes():
    collect_ignore_glob = ["test_*.py"]
