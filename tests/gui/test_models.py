"""The models alone, with no widget."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rotascan
from rotascan import Finding, Patient, events
from rotascan.archive import set_practice
from rotascan.gui.models.connection import RigConnection
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.live_scan import LiveScan
from rotascan.gui.models.patient_form import PatientForm
from rotascan.gui.models.scan_request import ScanRequest
from rotascan.gui.models.simulation import Simulation
from rotascan.gui.models.traces import trace
from rotascan.gui.models.workflow import Workflow
from tests.gui.robot import ADA


@pytest.fixture
def dispatcher(qapp):
    return Dispatcher()


@pytest.fixture
def settle(qtbot, dispatcher):
    return lambda: qtbot.waitUntil(lambda: dispatcher.idle, timeout=120_000)


@pytest.fixture
def flow(dispatcher, settle, tiny_file):
    set_practice(True)  # as the console does on the simulator, where nobody signs in
    flow = Workflow(dispatcher, RigConnection(dispatcher, Simulation(speed="max"), str(tiny_file)))
    flow.begin()
    settle()
    yield flow
    flow.close()
    settle()


def form_of(dispatcher):
    return PatientForm(dispatcher, RigConnection(dispatcher, None, "quick"))


def test_only_the_newest_request_is_answered(dispatcher, settle):
    latest, go, heard = LatestTask(dispatcher), threading.Event(), []
    latest.run(lambda: go.wait() and "first patient", heard.append, heard.append)
    latest.run(lambda: "second patient", heard.append, heard.append)
    latest.run(lambda: "third patient", heard.append, heard.append)
    go.set()
    settle()
    assert heard == ["third patient"]


def test_a_review_that_was_left_while_loading_never_appears(flow, settle, on_record):
    flow.open_tool_screen("scans")
    flow.open_earlier(on_record(ADA, "left"))
    flow.close_tool_screen()
    settle()
    assert (flow.review.scan, flow.review.panels, flow.scan_list.rows, flow.exam) == (
        None,
        [],
        [],
        None,
    )


def test_editing_a_copied_id_drops_all_that_came_with_it(dispatcher, settle):
    form = form_of(dispatcher)
    form.pick(Patient(id="W-1", name="Zoë Fictional"), accession_number="A-77")
    form.edit("id", "W-2")
    settle()
    assert form.values == {"id": "W-2"}


def test_side_and_consent_do_not_pass_to_another_patient_from_the_worklist(dispatcher, settle):
    form, entered = form_of(dispatcher), {"operator": "Demo", "side": "left", "consent": True}
    for key, value in entered.items():
        form.edit(key, value)
    form.pick(Patient(id="W-1"), accession_number="A-77")
    form.pick(Patient(id="W-1"), accession_number="A-78")
    assert entered.items() <= form.values.items()
    form.pick(Patient(id="W-2"))
    settle()
    assert {key for key, value in form.values.items() if value} == {"id", "operator"}


def test_a_known_id_alone_is_not_enough_and_an_overruled_clash_lapses(
    dispatcher, settle, on_record
):
    on_record(ADA, "left")
    form, accepted = form_of(dispatcher), []

    def submit(**values):
        for key, value in values.items():
            form.edit(key, value)
        form.submit(accepted.append)
        settle()
        return [exam.patient.name for exam in accepted]

    assert submit(id="t-0001", operator="Demo", consent=True, side="left", cup_mm=95) == []
    assert form.lookup_message.title == "Returning patient"
    assert submit(name="Ada Newname") == []
    form.keep_typed()
    assert submit() == ["Ada Newname"]
    assert submit(name="Cleo Madeup") == ["Ada Newname"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(st.sampled_from(["id", "name", "birth_date", "operator", "notes"]), st.text())
)
def test_whatever_is_typed_either_has_a_problem_or_makes_an_exam(typed):
    silent = SimpleNamespace(notify=lambda: None)
    form, accepted = form_of(silent), []
    form.values = typed | {"side": "left", "cup_mm": 110, "consent": True}
    form.locked = True  # so that the archive is not asked
    form.submit(accepted.append)
    assert bool(form.problems) != bool(accepted)


def test_nothing_homes_without_the_word_and_nothing_scans_unhomed(flow, settle, exam, tiny):
    flow.connection.home(table_is_clear=False)
    flow.new_patient()
    flow.request_scan(ScanRequest(exam, tiny, "stepped"))
    flow.attempt.mark(exam.side)
    flow.start_scan()
    settle()
    assert (flow.step, flow.connection.scanner.homed, rotascan.search_scans()) == (
        "start",
        False,
        [],
    )


def test_a_stop_that_comes_before_the_job_exists_still_counts(flow, settle):
    go, ended = threading.Event(), []
    connection = flow.connection

    def start(scanner):
        go.wait()
        return scanner._start(lambda steps, emit: [steps.run(int) for _ in iter(int, 1)])

    connection.run_job("moving", start, ended.append, ended.append)
    connection.stop()
    go.set()
    settle()
    assert isinstance(ended[0], rotascan.AbortedError)


def test_a_repeated_pass_closes_only_its_own_part_of_a_warning(exam, tiny):
    live, progress = LiveScan(ScanRequest(exam, tiny, "stepped")), events.Progress(1, 72, 9)
    live.apply(events.SweepStored(1, 0, 4.5, 0, np.full(21, 0.1 + 0j), progress))
    live.apply(events.SweepStored(1, 1, 4.5, 15, None, progress))
    assert live.trace_db == pytest.approx(-20)
    live.apply(events.Flagged(Finding("movement", "It moved.", (0, 1))))
    live.apply(events.PassSuperseded(1, progress))
    assert (live.repeatable, live.acquired.any()) == ({0}, False)
    live.apply(events.PassSuperseded(0, progress))
    assert live.warning is None


def test_the_time_view_peaks_at_the_delay_with_its_level():
    frequency_hz = np.linspace(1e9, 9e9, 1601)
    shown = trace(frequency_hz, 0.1 * np.exp(-2j * np.pi * frequency_hz * 12e-9), "time")
    assert (shown.x[shown.y.argmax()], shown.y.max()) == pytest.approx((12, -20), abs=0.05)


@pytest.mark.parametrize(("within_budget", "outlook"), [(True, "will"), (False, "cannot")])
def test_mending_is_promised_only_within_its_budget(exam, tiny, within_budget, outlook):
    live = LiveScan(ScanRequest(exam, tiny, "stepped"))
    live.apply(events.MendingAhead("Why.", (1,), events.Progress(48, 72, 9), within_budget))
    assert live.warning.title == f"She moved, and the scan {outlook} be mended"
    assert live.to_mend == ((1,) if within_budget else ())


@pytest.mark.parametrize(
    ("passes", "title", "repeatable"),
    [
        ((), "Quality warning in pass 2", {1}),
        ((0,), "She moved, and the scan cannot be mended", set()),
    ],
)
def test_beyond_the_budget_a_repeat_is_offered_only_if_it_can_save_the_scan(
    exam, tiny, passes, title, repeatable
):
    live, progress = LiveScan(ScanRequest(exam, tiny, "stepped")), events.Progress(48, 72, 9)
    live.apply(events.Flagged(Finding("movement", "She moved.", (1,))))
    live.apply(events.MendingAhead("Why.", passes, progress, within_budget=False))
    assert (live.warning.title, live.repeatable) == (title, repeatable)
    assert live.doubtful_passes == {1, *passes}
