import pytest

from rotascan.protocols.errors import InputError
from rotascan.simulators.grbl import FAULTS

BANNER = ["", "Grbl 1.1h ['$' for help]"]
LOCKED = [*BANNER, "[MSG:'$H'|'$X' to unlock]"]
MOVE = "G53 G1 X-92 F3600\nG4 P0\n"


@pytest.mark.parametrize(
    ("fault", "replies", "report"),
    [
        ("controller-reset", LOCKED, "<Alarm|MPos:0.000,0.000"),
        ("reset-while-moving", ["ALARM:3", "ok", *LOCKED], "<Alarm|MPos:-4"),
        ("reset-button", ["ALARM:3", "ok", *LOCKED], "|Pn:R"),
        ("hold-then-reset", ["ok", *BANNER], "<Idle|MPos:-5"),
        ("hold-button", [], "|Pn:H"),
        ("door-opened", ["[MSG:Check Door]"], "<Door:0|"),
    ],
)
def test_a_fault_waits_for_the_next_move_and_cuts_it_short(homed, fault, replies, report):
    homed.inject(fault)
    assert homed.listen(60) == []
    assert homed.ask(MOVE) == ["ok", *replies]
    assert -60 < homed.shaft("rx") < -40
    assert report in homed.reply("?")


@pytest.mark.parametrize(
    ("fault", "replies"), [("limit-alarm", ["ok", "ALARM:1"]), ("soft-limit-alarm", ["ALARM:2"])]
)
def test_a_limit_silences_it_until_a_reset_brings_the_false_ok(homed, fault, replies):
    homed.inject(fault)
    assert homed.ask(MOVE) == [*replies, "[MSG:Reset to continue]"]
    assert homed.ask("?") == []
    assert homed.ask("\x18") == ["ok", *LOCKED]


@pytest.mark.parametrize(
    ("fault", "true_deg"),
    [
        ("stall-rx", (-2, -20)),
        ("stall-tx", (-92, -2)),
        ("lost-steps", (-91, -20)),
        ("wrong-steps", (-184, -20)),
    ],
)
def test_an_open_loop_reports_arrival_wherever_the_shafts_are(homed, fault, true_deg):
    homed.inject(fault)
    assert homed.ask("G0 X-92 Y-20\nG4 P0\n") == ["ok", "ok"]
    assert homed.reply("?").startswith("<Idle|MPos:-92.000,-20.000")
    assert (homed.shaft("rx"), homed.shaft("tx")) == true_deg


def test_backlash_spares_points_reached_in_the_direction_of_a_scan(homed):
    homed.inject("backlash")
    homed.ask("G0 X-50\n")
    assert homed.shaft("rx") == -50
    homed.ask("G0 X-40\n")
    assert homed.shaft("rx") == pytest.approx(-40.2)


def test_a_late_start_says_idle_after_the_ok_but_the_barrier_holds(homed):
    homed.inject("late-start")
    assert homed.reply("G0 X-9\n") == "ok"
    assert homed.reply("?").startswith("<Idle|MPos:-2.000")
    assert homed.reply("G4 P0\n") == "ok"
    assert homed.shaft("rx") == pytest.approx(-9, abs=0.05)


def test_an_override_slows_the_rest_of_the_move(homed):
    homed.inject("speed-override")
    homed.ask(MOVE, 1.5)
    assert "|FS:1800,0" in homed.reply("?")


def test_slack_motors_let_the_rx_creep(homed):
    homed.inject("idle-delay")
    homed.ask(MOVE)
    assert homed.shaft("rx") == -92.1


@pytest.mark.parametrize(
    ("fault", "replies"),
    [
        ("dead-switch", ["ALARM:9", "ok"]),
        ("z-first-homing", ["ALARM:9", "ok"]),
        ("stuck-switch", ["ALARM:8", "ok"]),
        ("homing-off", ["error:5"]),
        ("endless-homing", []),
        ("startup-line", [">G53G0X-91.25:ok", "ok"]),
    ],
)
def test_homing_goes_wrong_until_the_repair(connect, fault, replies):
    host = connect(fault)
    host.take()
    assert host.ask("$H\n")[:2] == replies
    host.repair()
    host.ask("\x18")
    assert host.ask("$H\n") == ["ok"]
    assert host.shaft("rx") == -2


def test_a_dead_switch_winds_the_cable_past_its_travel(connect):
    host = connect("dead-switch")
    host.ask("$H\n")
    low, high = host.controller.extent_deg("rx")
    assert high - low == pytest.approx(1.5 * 365)


@pytest.mark.parametrize(
    ("fault", "setting"),
    [
        ("inches", "$13=1"),
        ("wrong-steps", "$100=80.000"),
        ("soft-limits-off", "$20=0"),
        ("idle-delay", "$1=25"),
        ("slow-homing", "$25=300.000"),
        ("work-position", "$10=0"),
        ("blank-eeprom", "$100=250.000"),
    ],
)
def test_set_up_mistakes_show_in_the_settings_until_the_repair(connect, fault, setting):
    host = connect(fault)
    assert setting in host.ask("$$\n")
    host.repair()
    assert setting not in host.ask("$$\n")


@pytest.mark.parametrize("kind", FAULTS, ids=lambda kind: kind.name)
def test_every_fault_can_be_recovered_from(homed, kind):
    homed.inject(kind.name)
    homed.ask(MOVE)
    homed.repair()
    homed.open()
    homed.listen()
    assert homed.ask("$H\n" + MOVE) == ["ok"] * 3
    assert homed.shaft("rx") == -92


def test_another_familys_fault_is_refused(homed):
    with pytest.raises(InputError, match="no-encoder"):
        homed.inject("no-encoder")
