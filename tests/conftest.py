import os

import pytest
from harness import DATA


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def own_folder_for_open_mpi(tmp_path_factory):
    """Jobs that share this folder now and then remove it while another is starting."""
    os.environ.update(OMPI_MCA_orte_tmpdir_base=str(tmp_path_factory.mktemp("mpi")))


@pytest.fixture(scope="session")
def shared_data():
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent; MMD_DIST_DATA names their folder")
    return DATA
