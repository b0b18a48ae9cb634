"""The driver in each situation in which genuine firmware once showed it to be wrong."""

import pytest

from rotascan.drivers.errors import HaltedError, InstrumentError, PositionLostError
from rotascan.drivers.serial_link import SerialLink
from rotascan.drivers.travel import FarSwitchError, SettingsError
from tests.drivers.test_turntables_on_the_simulators import after, assert_arrives, go, home

KEEPERS = ["grbl-usb", "grblhal"]


def settings(served):
    return served.bench.controller.eeprom.values


def rx_shaft(served):
    return served.bench.controller.shafts["rx"]


def send(served, *lines):
    """Type into a serial terminal, a second apart."""
    served.turntable.close()
    port = SerialLink(served.rig.turntable, served.clock)
    for line in lines:
        port.send(line.encode())
        served.clock.sleep(1)
    port.close()


def hit_the_flag(served):
    rx_shaft(served).place_switch(0, 1, served.bench.now, flag_deg=1)
    with pytest.raises(FarSwitchError, match=r"flag has come round.*rx\.min_deg = -358\.5"):
        go(home(served), -100, -365)


@pytest.mark.parametrize("firmware", ["grbl", "grblhal", "fluidnc"])
@pytest.mark.parametrize("overrun_deg", [0, 3])
def test_homing_from_a_flag_that_came_round_loses_no_turn(serve, firmware, overrun_deg):
    served = serve(firmware=firmware)
    hit_the_flag(served)
    rx_shaft(served).slip(-overrun_deg, served.bench.now)
    served.turntable.stop()
    served.turntable.home()
    assert_arrives(served, -100, -350)
    assert served.bench.extent_deg("rx")[0] > -359.1 - overrun_deg


@pytest.mark.parametrize("firmware", ["grbl", *KEEPERS])
def test_a_new_connection_does_not_home_from_a_closed_switch(serve, firmware):
    served = serve(firmware=firmware)
    hit_the_flag(served)
    before = served.bench.angles_deg
    with pytest.raises(InstrumentError, match=r"RX arm is on its home switch.*rig jog"):
        home(served)
    assert served.bench.angles_deg == pytest.approx(before, abs=0.1)


def test_an_arm_that_ran_into_its_switch_on_the_way_home_is_homed(serve):
    served = home(serve())
    go(served, -100, -100)
    rx_shaft(served).slip(20, served.bench.now)
    with pytest.raises(PositionLostError, match="limit switch"):
        go(served, -100, -10)
    served.turntable.home()
    assert_arrives(served, -100, -100)


def test_a_halt_stops_the_arm_as_it_is_turned_back_off_the_flag(serve):
    served = serve(firmware="grblhal")
    hit_the_flag(served)
    after(served, 1.5, served.turntable.halt)
    with pytest.raises(HaltedError):
        served.turntable.home()
    served.turntable.stop()
    assert served.bench.angles_deg[1] > 330
    served.turntable.home()
    assert_arrives(served, -100, -100)


def test_a_zaber_stage_beyond_a_whole_turn_homes_to_the_right_pass_of_its_sensor(serve):
    served = serve("zaber")
    rx_shaft(served).place_switch(-365, -1, served.bench.now, flag_deg=1)
    go(home(served), -100, -2)
    served.turntable.home()
    assert_arrives(served, -100, -100)


def test_a_zaber_stage_turns_back_from_where_it_is_and_not_from_its_step_count(serve):
    served = serve("zaber")
    go(home(served), -100, -80)
    rx_shaft(served).slip(77, served.bench.now)
    served.turntable.home()
    assert rx_shaft(served).extent_deg(served.bench.now)[1] < -2
    assert_arrives(served, -100, -100)


@pytest.mark.parametrize(
    ("firmware", "changed", "advice"),
    [
        ("grblhal", {10: 1}, r"send \$10=17"),
        ("grblhal", {22: 1}, r"send \$22=3"),
        ("grblhal", {22: 5}, r"send \$22=7"),
        ("grblhal", {130: 365}, r"send \$130=367"),
        ("grblhal", {27: 3}, r"send \$27=2"),
        ("grbl", {23: 3}, r"shifts rx\.zero_deg\) is 365: send \$130=367"),
        ("fluidnc", {100: 80}, "set axes/x/steps_per_mm: 40 in its configuration file"),
    ],
)
def test_a_setting_that_this_firmware_cannot_work_with_is_refused(serve, firmware, changed, advice):
    served = serve(firmware=firmware)
    settings(served).update(changed)
    with pytest.raises(SettingsError, match=advice):
        served.turntable.connect()


def test_with_the_switches_at_the_negative_end_the_whole_travel_is_clear_of_them(serve):
    served = serve()
    settings(served).update({23: 3, 130: 367, 131: 367})
    for shaft in served.bench.controller.shafts.values():
        shaft.place_switch(-367, -1, served.bench.now)
    assert_arrives(home(served), -365, -365)
    assert_arrives(served, -2, -2)


def test_grblhal_does_not_move_while_its_hold_button_is_down(serve):
    served = serve(firmware="grblhal")
    settings(served)[10] = 17
    home(served).bench.inject("hold-button")
    for words in ("stopped by its hold button", "will not move while its hold button"):
        with pytest.raises(InstrumentError, match=words):
            go(served, -2, -100)
        served.turntable.stop()


@pytest.mark.parametrize(("limits", "item"), [(20, "y/soft_limits"), (21, "y/motor0/hard_limits")])
def test_fluidnc_has_the_limits_of_each_axis_checked(serve, limits, item):
    served = serve(firmware="fluidnc")
    served.bench.controller.eeprom.exempt.add((limits, 1))
    with pytest.raises(SettingsError, match=f"set axes/{item}: true"):
        served.turntable.connect()


def test_fluidnc_is_given_the_time_that_its_default_rates_take_to_locate_a_switch(serve):
    served = serve(firmware="fluidnc")
    settings(served).update({24: 50, 26: 250, 27: 1})
    go(home(served), -365, -365)
    served.turntable.home()
    assert served.turntable.homed


def test_a_bare_limit_input_that_reads_as_closed_is_explained(serve):
    served = serve()
    settings(served)[5] = 1
    with pytest.raises(InstrumentError, match="connect the Z limit pin to ground"):
        served.turntable.connect()


@pytest.mark.parametrize("firmware", KEEPERS)
@pytest.mark.parametrize("last_words", ["", "G53 G1 X-340 F1200\n", "!"])
def test_a_board_that_did_not_restart_is_still_homed(serve, firmware, last_words):
    served = home(serve(firmware=firmware))
    go(served, -40, -120)
    send(served, last_words)
    served.turntable.connect()
    assert served.turntable.homed
    assert_arrives(served, -300, -200)


@pytest.mark.parametrize("firmware", KEEPERS)
@pytest.mark.parametrize("fault", ["controller-reset", "limit-alarm", "reset-while-moving"])
def test_a_position_that_was_lost_is_not_believed_on_the_next_connection(serve, firmware, fault):
    served = home(serve(firmware=firmware))
    served.bench.inject(fault)
    send(served, "G53 G1 X-30 F1200\n", "", "")
    served.turntable.connect()
    assert not served.turntable.homed


@pytest.mark.parametrize("firmware", KEEPERS)
def test_a_board_that_was_unlocked_and_moved_but_never_homed_is_not_believed(serve, firmware):
    served = serve(firmware=firmware)
    send(served, "$X\n", "G53 G1 X-5 Y-5 F1200\n")
    served.turntable.connect()
    assert not served.turntable.homed


@pytest.mark.parametrize("firmware", KEEPERS)
@pytest.mark.parametrize("seconds", [0.5, 2, 4, 6])
def test_homing_that_was_cut_short_is_not_believed(serve, firmware, seconds):
    served = home(serve(firmware=firmware))
    go(served, -60, -60)
    after(served, seconds, served.turntable.halt)
    with pytest.raises(HaltedError):
        served.turntable.home()
    served.turntable.stop()
    served.turntable.connect()
    assert not served.turntable.homed


def test_grblhal_that_is_set_to_stay_homed_through_any_reset_proves_nothing(serve):
    served = serve(firmware="grblhal")
    settings(served)[22] = 131
    home(served).turntable.connect()
    assert not served.turntable.homed
