from pathlib import Path

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.meson import MesonPackage

CHECKOUT = Path(__file__).resolve().parents[6]


class MmdDist(MesonPackage):
    """Measures and corrects the shift between two tables, with MPI."""

    git = CHECKOUT.as_uri()

    version("main", branch="main")

    variant("parquet", default=False, description="Read and write Parquet, with Arrow 24 or later")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+parquet")
    depends_on("meson@0.61:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi@3:")
    depends_on("hdf5@1.10.7: +mpi")
    depends_on("openblas")
    depends_on("scalapack")
    depends_on("jansson")
    depends_on("libpng@1.6.22:")
    depends_on("popt")
    depends_on("libdeflate")
    depends_on("utf8proc")
    depends_on("zlib-api")
    depends_on("arrow@24: +parquet +snappy +zstd +zlib +lz4 +brotli", when="+parquet")

    def setup_build_environment(self, env) -> None:  # type: ignore[no-untyped-def]
        env.set("CC", self.spec["mpi"].mpicc)
        env.append_flags("LDFLAGS", self.spec["scalapack"].libs.ld_flags)

    def meson_args(self) -> list[str]:
        parquet = "-Dparquet=" + ("enabled" if "+parquet" in self.spec else "disabled")
        # Spack's OpenBLAS holds LAPACKE, and not every ScaLAPACK has a pkg-config file.
        return ["-Dtests=disabled", "-Dhdf5=hdf5", "-Dlapacke=[]", "-Dscalapack=[]", parquet]
