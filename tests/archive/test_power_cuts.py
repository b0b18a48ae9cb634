"""A slice of the power-cut benchmark, and proof that its judge can convict."""

import h5py
import pytest

from benchmarks.power_cuts import STEPS, record_day, verdicts
from rotascan.acquisition.scanfile import layout
from tests.stored_scans import store


@pytest.fixture(scope="module")
def day(tmp_path_factory, program):
    program("strace")
    folder = tmp_path_factory.mktemp("day").resolve()
    return record_day(folder, seed=0), folder


def test_a_power_cut_undoes_nothing_that_was_reported_as_done(day):
    assert set(verdicts(*day, count=27, seed=0)) == {(step, None) for step in STEPS}


@pytest.mark.parametrize("notes", ["", "shifts what follows"])
def test_no_status_or_count_can_lie_across_two_sectors(notes):
    with h5py.File(store(notes=notes)) as file:
        for name in (layout.END_TIME, layout.STATUS, layout.VERDICT, f"{layout.LOG.path}/count"):
            assert file[name].id.get_offset() % 32 + file[name].nbytes <= 32


def test_the_judge_notices_a_folder_that_was_not_synced(day):
    record, folder = day
    record = [event for event in record if event != ("sync", folder / "disk" / "study")]
    faults = (fault for _, fault in verdicts(record, folder, count=50, seed=0))
    assert "is gone" in next(filter(None, faults))
