#!/usr/bin/env bash
# Builds against conda-forge's Open MPI 5 and HDF5 2, and runs the tests. Needs micromamba.
# MMD_DIST_CONDA names the environment's folder. Arguments go to `meson setup`.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
export MMD_DIST_BUILD=${MMD_DIST_BUILD:-$root/build}-conda
prefix=${MMD_DIST_CONDA:-$MMD_DIST_BUILD/environment}

[ -d "$prefix/conda-meta" ] ||
    micromamba create --yes --quiet --prefix "$prefix" --file "$root/environment.yml" \
        check 'openmpi>=5' 'hdf5>=2'
micromamba run --prefix "$prefix" "$root/tests/run.sh" -Dlapacke=[] "$@"

libraries=$(ldd "$MMD_DIST_BUILD/src/mmd_dist")
for name in libmpi libhdf5; do
    grep -q "$name\.so.* => $(realpath "$prefix")/" <<<"$libraries" || {
        echo "The program is not linked to the environment's $name." >&2
        exit 1
    }
done
