#!/usr/bin/env bash
# Builds the Debian package from the last commit, into the folder given (default: this one).
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/setup.sh"

out=$(realpath "${1:-.}")
install_packages "${build_packages[@]}" build-essential debhelper git
fetch_parquet
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git -C "$root" archive --prefix=source/ HEAD | tar -x -C "$work"
cd "$work/source"
ln -s "$root/.pypi" .pypi
cp -r mpi_launch/debian debian
cp LICENSE debian/copyright
version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build)
cat >debian/changelog <<END
mmd-dist ($version) unstable; urgency=medium

  * Built from commit $(git -C "$root" rev-parse --short HEAD).

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(git -C "$root" log -1 --format=%cD)
END

quietly dpkg-buildpackage --build=binary --no-sign
cp "$work"/mmd-dist_*.deb "$out"
ls "$out/mmd-dist_${version}_"*.deb
