"""Transcripts of the exchanges in which an analyzer can get out of step."""

import pytest

from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.scpi.driver import ScpiAnalyzer
from rotascan.drivers.scpi.session import Session
from rotascan.drivers.scpi.watch import Reading, WatchedSettings
from rotascan.protocols.rig import REFERENCE_RIG
from tests.drivers.wire import Wire

IDENTITY = "CMT, C1209, 00000001, 26.3.1/1"
WHO = ("*IDN?\n", IDENTITY + "\n")
NO_ERROR = ("SYST:ERR?\n", "0, No error\n")
POWER = Reading("power", "SOUR1:POW?", "0")
GATING = Reading("time gating", "CALC1:FILT:TIME:STAT?", "0")
BOTH = "SOUR1:POW?;:CALC1:FILT:TIME:STAT?\n"


def session_with(*exchanges):
    wire = Wire()
    wire.expect(*exchanges)
    session = Session(wire, wire, queues_replies=True)
    session.identity = IDENTITY
    return session, wire


def test_an_unknown_query_costs_no_timeout_and_leaves_no_error_behind():
    session, wire = session_with(
        ("SENS1:CORR:INF? 2,1\n",), WHO, ("SYST:ERR?\n", "-110, Command header error\n"), NO_ERROR
    )
    assert session.try_ask("SENS1:CORR:INF? 2,1") is None
    assert wire.finished
    assert wire.now() < 0.5


def test_a_slow_answer_to_a_probe_still_counts():
    session, _ = session_with(
        ("SYST:READy?\n", 1.0, "1\n"), ("*IDN?\n", 1.0, IDENTITY + "\n"), NO_ERROR
    )
    assert session.try_ask("SYST:READy?") == "1"


def test_a_late_reply_never_answers_the_next_question():
    session, _ = session_with(("*OPC?\n", 6.0, "1\n"))
    with pytest.raises(PassingError, match=r"\*OPC\?"):
        session.ask("*OPC?")
    with pytest.raises(PassingError, match="out of step"):
        session.ask("OUTP?")


def test_settings_are_checked_in_one_exchange_where_that_works():
    session, wire = session_with((BOTH, "0;0\n"), WHO, NO_ERROR, (BOTH, "0;0\n"))
    WatchedSettings(session, [POWER], [GATING]).check_unchanged(session)
    assert wire.finished


@pytest.mark.parametrize("joined_reply", ["0\n0\n", "0\n", ""])
def test_settings_are_checked_one_by_one_elsewhere(joined_reply):
    session, wire = session_with((BOTH, joined_reply) if joined_reply else (BOTH,), WHO, NO_ERROR)
    watch = WatchedSettings(session, [POWER], [GATING])
    wire.expect(("SOUR1:POW?\n", "0\n"), ("CALC1:FILT:TIME:STAT?\n", "1\n"))
    with pytest.raises(InstrumentError, match="time gating went from 0 to 1") as caught:
        watch.check_unchanged(session)
    assert not isinstance(caught.value, PassingError)


def test_an_unknown_instrument_is_sent_nothing_but_the_question_who_it_is():
    wire = Wire()
    wire.expect(("*IDN?\n", "Acme,Oven 3000,1,1\n"))
    analyzer = ScpiAnalyzer(REFERENCE_RIG, wire, wire.open)
    with pytest.raises(InstrumentError, match="Oven 3000"):
        analyzer.connect()
    analyzer.close()
    assert wire.opened == 1
