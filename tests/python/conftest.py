import sys
import sysconfig

from python_support import PACKAGE_FOLDER

sys.path.insert(0, str(PACKAGE_FOLDER))

# The package is not built without Python's headers, or with the sanitizers. It is built for Meson's
# Python, which in a conda environment is not the one that runs the tests.
if not (PACKAGE_FOLDER / "mmd_dist" / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}").exists():
    collect_ignore_glob = ["test_*.py"]
