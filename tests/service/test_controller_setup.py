"""Setting a controller up through `rotascan rig`, and a homing flag that comes round again."""

import json

import pytest

import rotascan
from rotascan.service import jog, send_settings, with_homing_flag


def simulate(**options):
    return rotascan.simulate("empty", speed="max", seed=2, **options)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"firmware": "grbl"}, "blank-eeprom"),
        ({"firmware": "grblhal"}, "blank-eeprom"),
        ({"firmware": "grbl"}, "startup-line"),
        ({"turntable": "zaber"}, "soft-limits-off"),
    ],
)
def test_settings_are_sent_only_once_confirmed_and_then_suit_the_rig(options, fault):
    with simulate(faults=[fault], **options) as simulator:
        rig, before = simulator.rig, simulator.angles_deg
        assert send_settings(rig, lambda changes: False) == []
        assert not rotascan.check_connection(rig).passed
        assert send_settings(rig)
        assert send_settings(rig) == []
        assert simulator.angles_deg == before
        with rotascan.connect(rig) as scanner:
            scanner.home()


def test_fluidnc_is_told_what_to_put_in_its_file():
    with (
        simulate(firmware="fluidnc", faults=["soft-limits-off"]) as simulator,
        pytest.raises(rotascan.InstrumentError, match="set axes/x/soft_limits: true in its"),
    ):
        send_settings(simulator.rig)


@pytest.mark.parametrize("firmware", ["grbl", "grbl-usb", "grblhal"])
def test_a_jog_goes_either_way_unhomed_and_leaves_the_rig_to_be_homed(firmware):
    with simulate(firmware=firmware) as simulator:
        tx_deg, rx_deg = simulator.angles_deg
        assert jog(simulator.rig, "rx", 5)
        assert jog(simulator.rig, "tx", -3)
        assert simulator.angles_deg == pytest.approx((tx_deg + 3, rx_deg - 5), abs=0.05)
        with rotascan.connect(simulator.rig) as scanner:
            scanner.home()
        assert not jog(simulator.rig, "rx", 5)
        with rotascan.connect(simulator.rig) as scanner:
            assert not scanner.homed


def test_a_jog_frees_an_arm_that_is_deep_in_its_switch():
    with simulate() as simulator:
        shaft = simulator.controller.shafts["rx"]
        shaft.slip(3 - shaft.encoder(0) / 40, simulator.now)
        refused = pytest.raises(rotascan.InstrumentError, match="on its home switch")
        with rotascan.connect(simulator.rig) as scanner, refused:
            scanner.home()
        assert jog(simulator.rig, "rx", -10)
        with rotascan.connect(simulator.rig) as scanner:
            scanner.home()


def test_the_commands_change_nothing_without_the_engineers_word(cli, tmp_path):
    path = tmp_path / "rig.toml"
    with simulate(faults=["inches"]) as simulator:
        path.write_text(simulator.rig.to_toml())
        assert "Add --yes" in cli("rig", "settings", path, "--send").stderr
        sent = json.loads(cli("rig", "settings", path, "--send", "--yes", "--json").stdout)["sent"]
        assert [setting["line"] for setting in sent] == ["$13=0"]
        assert "inner (RX) arm" in cli("rig", "jog", path, "--rx", "-5").stderr
        assert "at most 20" in cli("rig", "jog", path, "--rx", "nan").stderr
        path.write_text(simulator.rig.replace(simulation=None).to_toml())
        assert "Add --allow-motion" in cli("rig", "jog", path, "--tx", "5").stderr


def test_the_doctor_finds_a_flag_that_comes_round_and_leaves_the_cable_unwound():
    with simulate() as simulator:
        simulator.controller.shafts["rx"].place_switch(0, 1, simulator.now, flag_deg=1)
        [failure] = rotascan.diagnose(simulator.rig, "quick").failures
        assert "flag has come round" in failure.detail
        assert "rx.min_deg = -358.5" in failure.fix
        assert simulator.angles_deg[1] < 330
        assert simulator.extent_deg("rx")[0] > -359.1


def test_a_rig_written_for_a_flag_passes_the_doctor_and_fits_every_bundled_protocol():
    rig = with_homing_flag(rotascan.REFERENCE_RIG, 1)
    for protocol in ("mammowave", "mammowave-triplet", "quick"):
        assert rotascan.plan(protocol, rig).sweeps
    with simulate(rig=rig) as simulator:
        for shaft in simulator.controller.shafts.values():
            shaft.place_switch(0, 1, simulator.now, flag_deg=1)
        assert rotascan.diagnose(simulator.rig, "quick").failures == ()
