// libparquet takes longer to load than a small job takes to run, so only its users pay for it.
#include "table/parquet/load.h"

#include "base/numbers.h"
#include "store/companion.h"
#include "table/parquet/folders.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

static const char *const folders[] = {
    "mmd_dist",                       // of the installed library
    (LIBDIR_FROM_BINDIR "/mmd_dist"), // of the installed program
    ".",                              // of the Python package
    "table/parquet",                  // in the build folder, of the program
    "../table/parquet",               // of the Python extension there
    "../src/table/parquet",           // and of the tests
};

Status parquet_load(const char *path, const ParquetModule **module) {
    static _Thread_local const ParquetModule *loaded;
    char file[2 * PATH_MAX];
    if (!loaded &&
        !companion_find("mmd_dist_parquet.so", folders, LENGTH_OF(folders), file, sizeof file))
        return REFUSE("%s: this mmd_dist was built without Parquet; install Apache Arrow's "
                      "libparquet, or run mpi_launch/fetch_parquet.sh in its source folder, and "
                      "build it again",
                      path);
    if (!loaded) {
        void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
        const ParquetModule *found = library ? dlsym(library, "mmd_dist_parquet_module") : NULL;
        if (!found || strcmp(found->version, MMD_DIST_VERSION) != 0)
            return REFUSE("%s: cannot load the Parquet module (%s); install mmd_dist again", path,
                          found ? "it is of another version" : dlerror());
        loaded = found;
    }
    *module = loaded;
    return STATUS_OK;
}
