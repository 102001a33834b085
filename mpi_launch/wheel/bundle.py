"""Turns a wheel that was built in the conda environment into one that needs only glibc.

auditwheel would leave libstdc++ and zlib to the machine, and would leave the libraries' symbols
their names. A site's MPI or BLAS that another package has loaded globally would then take the place
of ours, and pyarrow would share its static variables with our copy of Arrow.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

GLIBC = (2, 28)
OF_GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|util))\.so\.\d+")
PREFIX = "mmd_dist_"
TOOLS = "x86_64-conda-linux-gnu-"
# These lie inside our own binaries and MPICH's. binutils has the texts of GCC's runtime's licences.
LINKED_IN = ["hdf5-static", "mpich", "libhwloc", "json-c"]
GNU_LICENCES = ("binutils_impl_linux-64", ["COPYING3", "COPYING3.LIB"])


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def binaries_in(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def needs_of(binary: Path) -> list[str]:
    names = run("patchelf", "--print-needed", binary).split()
    return [name for name in names if not OF_GLIBC.fullmatch(name)]


def find_libraries(binaries: list[Path], folders: list[Path]) -> dict[str, Path]:
    """The file behind each name that the binaries need, at any remove. Names may share a file."""
    found: dict[str, Path] = {}
    waiting = list(binaries)
    while waiting:
        for name in set(needs_of(waiting.pop())) - set(found):
            places = [folder / name for folder in folders if (folder / name).exists()]
            if not places:
                sys.exit(f"bundle.py: nothing in the environment provides {name}")
            found[name] = places[0].resolve()
            waiting.append(found[name])
    return found


def symbols_of(library: Path) -> set[str]:
    """Those of type A are the names of versions."""
    lines = run(TOOLS + "nm", "--dynamic", "--defined-only", "--portability", library).splitlines()
    symbols = {line.split()[0].partition("@")[0] for line in lines if line.split()[1] != "A"}
    return symbols - {"_init", "_fini", "_end", "_edata", "__bss_start"}


def check_glibc(binary: Path) -> None:
    versions = re.findall(r"\bGLIBC_(\d+)\.(\d+)", run(TOOLS + "readelf", "-V", binary))
    newest = max([GLIBC, *((int(major), int(minor)) for major, minor in versions)])
    if newest > GLIBC:
        sys.exit(f"bundle.py: {binary.name} needs glibc {newest[0]}.{newest[1]}")


def make_private(package: Path, libraries: dict[str, Path], renaming: Path) -> None:
    """Copies the libraries into the package, under names and with symbols that nobody else has."""
    folder = package / "libs"
    folder.mkdir()
    own_names = {name: PREFIX + file.name for name, file in libraries.items()}
    for file in set(libraries.values()):
        copy = folder / (PREFIX + file.name)
        (shutil.move if file.is_relative_to(package) else shutil.copyfile)(file, copy)
    symbols = set().union(*map(symbols_of, folder.iterdir()))
    renaming.write_text("".join(f"{symbol} {PREFIX}{symbol}\n" for symbol in sorted(symbols)))
    for binary in binaries_in(package):
        is_library = binary.parent == folder
        check_glibc(binary)
        run(TOOLS + "strip", "--strip-unneeded", binary)
        run("patchelf", "--rename-dynamic-symbols", renaming, binary)
        changes = [
            w for name in needs_of(binary) for w in ("--replace-needed", name, own_names[name])
        ]
        changes += ["--set-soname", binary.name] if is_library else []
        # The older kind of path comes before a site's LD_LIBRARY_PATH.
        changes += ["--force-rpath", "--set-rpath", "$ORIGIN" if is_library else "$ORIGIN/libs"]
        run("patchelf", *changes, binary)
        binary.chmod(0o755)


def add_licences(folder: Path, prefix: Path, libraries: set[Path], package: Path) -> None:
    """A folder of licences for each conda package that the wheel has code of, and a list of all."""
    records = [json.loads(path.read_text()) for path in (prefix / "conda-meta").glob("*.json")]
    files = {str(file.relative_to(prefix)) for file in libraries if file.is_relative_to(prefix)}
    lines = ["Apache Arrow and Parquet, from pyarrow: Apache-2.0, and those in its LICENSE.txt"]
    (folder / "arrow").mkdir(parents=True)
    for name in ("LICENSE.txt", "NOTICE.txt"):
        shutil.move(package / f"arrow-{name}", folder / "arrow" / name)
    for record in sorted(records, key=lambda record: record["name"]):
        name, unpacked = record["name"], Path(record["extracted_package_dir"])
        if name == GNU_LICENCES[0]:
            for text in GNU_LICENCES[1]:
                shutil.copyfile(unpacked / "info/licenses" / text, folder / f"GNU-{text}")
        if name not in LINKED_IN and files.isdisjoint(record["files"]):
            continue
        texts = [unpacked / place / "licenses" for place in ("info", "share")]
        if not any(place.is_dir() for place in texts):
            sys.exit(f"bundle.py: the package {name} has no licence")
        shutil.copytree(next(place for place in texts if place.is_dir()), folder / name)
        lines.append(
            f"{name} {record['version']}, conda-forge's {record['build']}: {record['license']}"
        )
    lines.append(
        "\nThe libraries are in mmd_dist/libs, and their symbols have the prefix " + PREFIX
    )
    (folder / "BUNDLED.txt").write_text("\n".join(lines) + "\n")


def main() -> None:
    plain, out, prefix, site = (Path(word).resolve() for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "wheel", "unpack", plain, "--dest", scratch)
        (tree,) = Path(scratch).resolve().iterdir()
        package, (metadata,) = tree / "mmd_dist", tree.glob("*.dist-info")
        (extension,) = package.glob("_native.*.so")
        extension.rename(package / "_native.abi3.so")
        libraries = find_libraries(binaries_in(package), [package, site, prefix / "lib"])
        add_licences(metadata / "licenses", prefix, set(libraries.values()), package)
        make_private(package, libraries, Path(scratch) / "renaming")
        tag = f"Tag: cp310-abi3-manylinux_{GLIBC[0]}_{GLIBC[1]}_x86_64"
        (metadata / "WHEEL").write_text(re.sub("Tag: .*", tag, (metadata / "WHEEL").read_text()))
        packed = run(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", out)
    print(packed.removeprefix("Repacking wheel as ").rpartition("...")[0])


if __name__ == "__main__":
    main()
