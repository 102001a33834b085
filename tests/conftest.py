import os

import pytest
from harness import DATA, PROGRAM


def shares_a_fixture_with_its_file(item):
    definitions = item._fixtureinfo.name2fixturedefs.values()
    return any(nearest.scope == "module" for *_, nearest in definitions)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    is_sanitized = PROGRAM.exists() and b"__asan_init" in PROGRAM.read_bytes()
    for item in items:
        if is_sanitized and (mark := item.get_closest_marker("unsanitized")):
            item.add_marker(pytest.mark.skip(reason=f"under the sanitizers, {mark.args[0]}"))
        if shares_a_fixture_with_its_file(item):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    # A group stays on one worker, so it starts early, and single tests fill in around it.
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))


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
