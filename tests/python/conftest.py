import sys

from python_support import PACKAGE_FOLDER

sys.path.insert(0, str(PACKAGE_FOLDER))

# The package is not built without Python's headers, or with the sanitizers.
if not (PACKAGE_FOLDER / "mmd_dist").is_dir():
    collect_ignore_glob = ["test_*.py"]
