"""What an HDF5 file does not hold is never read as zeros."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import refusal, run, summary

VALUES = np.random.default_rng(0).normal(5, 1, (100, 3))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def half_written(path, rows=slice(100), **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (200, 3), "f8", **options)[rows] = VALUES


def virtual(path, second, **options):
    """The second hundred rows come from (file, dataset, rows there), or from nowhere."""
    folder = Path(path).parent
    with h5py.File(folder / "part.h5", "w") as file:
        file["X"], file["short"] = VALUES, VALUES[:50]
    layout = h5py.VirtualLayout((200, 3), "f8")
    layout[:100] = h5py.VirtualSource("part.h5", "X", (100, 3))
    if second:
        source = h5py.VirtualSource(*second[:2], (second[2], 3))
        layout[100:] = source if second[2] == 100 else source[100:]
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("X", layout, **options)


@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}, {"fillvalue": -1}])
def test_unwritten_chunks(options):
    half_written("a.h5", chunks=(10, 3), **options)
    assert "10 of 20 chunks" in refusal("inspect", "a.h5", ranks=2 if options else 1)


def test_holes_that_are_read_as_missing():
    half_written("a.h5", chunks=(10, 3), fillvalue=np.nan)
    half_written("b.h5", chunks=(10, 3), fillvalue=-9.9)
    virtual("c.h5", None, fillvalue=np.nan)
    for arguments in ["a.h5"], ["b.h5", "--na=-9.9"], ["c.h5"]:
        found = summary("inspect", *arguments)
        assert found["columns"][0]["missing_rate"] == 0.5
        assert "never written" in found["warnings"][0]


@pytest.mark.parametrize("rows", [slice(100), slice(100, 200), np.r_[:50, 150:200]])
def test_space_that_was_never_filled(rows):
    half_written("a.h5", rows)
    assert "only zeros" in summary("inspect", "a.h5", ranks=2)["warnings"][0]


def test_sparse_values_get_no_warning():
    with h5py.File("a.h5", "w") as file:
        file["X"] = np.where(np.random.default_rng(0).random(1000) < 0.1, 0.5, 0)
    assert summary("inspect", "a.h5")["warnings"] == []


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (("gone.h5", "X", 100), "gone.h5:X, but that file cannot be opened"),
        (("part.h5", "Y", 100), "which is not there"),
        (("part.h5", "short", 100), "too short"),
        (("part.h5", "X", 200), "too short"),
        (("holes.h5", "X", 200), "10 of 20 chunks"),
        (None, "no source"),
    ],
)
def test_virtual_datasets_that_lack_values(second, words):
    half_written("holes.h5", chunks=(10, 3))
    virtual("a.h5", second)
    assert words in refusal("inspect", "a.h5")


def test_a_sound_virtual_dataset_under_a_long_path_on_two_ranks():
    for length in 255, 256, 300:
        folder = Path("d" * 200, "e" * (length - 206))
        folder.mkdir(parents=True)
        virtual(folder / "a.h5", ("part.h5", "X", 100))
        run("convert", folder / "a.h5", "--out", "b.h5", ranks=2)
        with h5py.File("b.h5") as file:
            np.testing.assert_array_equal(file["data"], np.r_[VALUES, VALUES])


@pytest.mark.parametrize("link", [h5py.SoftLink("/gone"), h5py.ExternalLink("gone.h5", "X")])
def test_links_that_lead_nowhere(link):
    with h5py.File("a.h5", "w") as file:
        file["age"], file["mass"] = VALUES[:, 0], link
    assert "'mass' is a link" in refusal("inspect", "a.h5")
    assert "'mass' is a link" in refusal("inspect", "a.h5:/mass")
    with h5py.File("a.h5", "a") as file:
        file["X"] = VALUES
    assert "'mass' leads nowhere" in refusal("inspect", "a.h5")
    assert summary("inspect", "a.h5:/X")["warnings"] == []


def test_sources_that_can_grow_must_be_equally_long():
    for rows in 100, 60:
        layout = h5py.VirtualLayout((100, 2), "f8", maxshape=(None, 2))
        with h5py.File(f"{rows}.h5", "w") as file:
            for k, values in enumerate([VALUES[:, :1], VALUES[:rows, 1:2]]):
                source = h5py.VirtualSource(
                    file.create_dataset(f"c{k}", data=values, maxshape=(None, 1))
                )
                layout[: h5py.h5s.UNLIMITED, k : k + 1] = source[: h5py.h5s.UNLIMITED, :]
            file.create_virtual_dataset("X", layout)
    assert summary("inspect", "100.h5:/X")["warnings"] == []
    assert "shorter than the others" in refusal("inspect", "60.h5:/X")


def test_external_values_that_are_cut_short():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("X", data=VALUES, external="raw")
    assert summary("inspect", "a.h5")["table"]["rows"] == 100
    os.truncate("raw", 800)
    assert "raw, which is cut short" in refusal("inspect", "a.h5")


@pytest.mark.parametrize("form", ["index", "named index", "nullable", "records"])
def test_anndata_names_its_columns(form):
    genes = np.array(["c", "a", "b"], h5py.string_dtype())
    with h5py.File("a.h5ad", "w") as file:
        file["X"], file["layers/counts"] = VALUES, VALUES.round()
        if form == "records":
            file["var"] = np.array([(gene,) for gene in genes], [("index", "S1")])
            file["obs"] = np.zeros(100, [("index", "S1")])
        else:
            index = "gene" if form == "named index" else "_index"
            file[f"var/{index}" + "/values" * (form == "nullable")] = genes
            file["var"].attrs["_index"] = index
    for path in "a.h5ad", "a.h5ad:/X", "a.h5ad:/layers/counts":
        assert [column["name"] for column in summary("inspect", path)["columns"]] == list(genes)


def test_sparse_matrices_are_refused_by_name():
    with h5py.File("a.h5", "w") as file:
        file["X/data"], file["X/indices"], file["X/indptr"] = [1.5, 2], [0, 1], [0, 2]
    assert "/X is a sparse matrix" in refusal("inspect", "a.h5")
    with h5py.File("a.h5", "a") as file:
        file["var/_index"] = [b"a", b"b"]
    assert "AnnData" in refusal("inspect", "a.h5")
