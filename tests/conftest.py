import os

import pytest
from harness import DATA, IS_SANITIZED, SKIPS_NOTHING

NO_DATA = "the public data sets are absent; MMD_DIST_DATA names their folder"


def shares_a_fixture_with_its_file(item):
    definitions = item._fixtureinfo.name2fixturedefs.values()
    return any(nearest.scope == "module" for *_, nearest in definitions)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    # CI has both builds, so a test that needs the other one is no skip.
    other_build = "unsanitized" if IS_SANITIZED else "sanitized"
    config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(other_build)])
    items[:] = [item for item in items if not item.get_closest_marker(other_build)]
    for item in items:
        if shares_a_fixture_with_its_file(item):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    # A group stays on one worker, so it starts early, and single tests fill in around it.
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))


def fail_if_skipped(report):
    if SKIPS_NOTHING and report.skipped and NO_DATA not in str(report.longrepr):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        report.outcome, report.longrepr = "failed", f"MMD_DIST_SKIP_NOTHING is set. {reason}"
        # pytest counts no failure that has this attribute.
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())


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
        pytest.skip(NO_DATA)
    return DATA
