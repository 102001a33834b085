import sys
import sysconfig

from harness import IS_SANITIZED, SKIPS_NOTHING
from python_support import PACKAGE_FOLDER

sys.path.insert(0, str(PACKAGE_FOLDER))

# The package is not built without Python's headers, or with the sanitizers. It is built for Meson's
# Python, which in a conda environment is not the one that runs the tests.
# In CI, the tests then fail to import it.
extension = PACKAGE_FOLDER / "mmd_dist" / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}"
if IS_SANITIZED or not (extension.exists() or SKIPS_NOTHING):
    collect_ignore_glob = ["test_*.py"]
