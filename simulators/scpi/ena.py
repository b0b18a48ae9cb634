"""Keysight's ENA: the E5071C, and the E5063A without the options that it may lack."""

from dataclasses import replace

import numpy as np

from rotascan.simulators.scpi import common, replies, syntax
from rotascan.simulators.scpi.copper_mountain import S2VNA
from rotascan.simulators.scpi.dialect import Call, Dialect, Handler
from rotascan.simulators.scpi.handlers import fixed, numbered, reading, switch
from rotascan.simulators.scpi.processing import miscalibrated
from rotascan.simulators.scpi.state import Trace
from rotascan.simulators.scpi.syntax import ScpiError

CHANNELS = 4
# Copper Mountain took its commands from the ENA, and added these.
_S2VNA_ONLY = (
    "SYSTem:READy",
    "SYSTem:TEMPerature",
    "SYSTem:CYCLe",
    "SERVice:SWEep:POWer",
    "TRIGger[:SEQuence]:STATus",
    "CALCulate#:TRACe@",
    "CALCulate#[:SELected]:HOLD",
    "CALCulate#[:SELected]:CORRection:STATus",
    "SENSe#:CORRection:INFormation",
    "SENSe#:CORRection:COLLect",
    "INITiate#:CONTinuous",
    "CALCulate#:PARameter:COUNt",
)
_E5071C_ONLY = (
    "SOURce#:POWer[:LEVel]:SLOPe",
    "SOURce#:POWer:PORT",
    "SENSe#:OFFSet",
    "CALCulate#[:SELected]:TRANsform",
)


def _without(commands: dict[str, Handler], beginnings: tuple[str, ...]) -> dict[str, Handler]:
    return {header: do for header, do in commands.items() if not header.startswith(beginnings)}


def _run_second_channel(call: Call) -> None:
    settings = call.analyzer.settings
    settings.second_sweeping = syntax.boolean(call.only) and bool(settings.second_channel)


def _transmission_tracking(call: Call) -> bytes:
    analyzer, settings = call.analyzer, call.analyzer.settings
    syntax.keyword(",".join(call.parameters), ("ET,2,1",))
    if not settings.calibration_date:
        raise ScpiError(-200)
    ones = np.ones(len(settings.frequency_hz), complex)
    tracking = 1 / miscalibrated(ones, settings) if analyzer.is_miscalibrated else ones
    return replies.error_term(analyzer, tracking)


_IDLE_CHANNEL = Handler(lambda call: syntax.boolean(call.only), lambda _: "0")

_COMMANDS: dict[str, Handler] = {
    # A channel sweeps whether or not it is on show, so the layout does not stop it.
    "INITiate@:CONTinuous": numbered(
        switch("continuous"),
        Handler(_run_second_channel, reading(lambda a: a.settings.second_sweeping).query),
        *[_IDLE_CHANNEL] * (CHANNELS - 2),
    ),
    **_without(dict(S2VNA.commands), _S2VNA_ONLY),
    "DISPlay:SPLit": fixed("D1"),
    # Clients ask these of every channel as they connect.
    "SOURce@:POWer:ATTenuation": reading(lambda _: 0),
    "CALCulate@:PARameter:COUNt": numbered(
        S2VNA.commands["CALCulate#:PARameter:COUNt"], *[fixed("1")] * (CHANNELS - 1)
    ),
    "SERVice:CHANnel:COUNt": reading(lambda _: CHANNELS),
    "SENSe#:CORRection:COEFficient[:DATA]": Handler(query=_transmission_tracking),
    "SENSe#:SWEep:TIME[:DATA]": reading(lambda analyzer: analyzer.settings.forward_s),
    "CALCulate#[:SELected]:MATH:FUNCtion": common.math_function(
        "NORMal DIVide MULTiply SUBTract ADD"
    ),
}

E5071C = Dialect(
    identity="Agilent Technologies,E5071C,SIMULATED,B.13.30",
    commands=_COMMANDS,
    band_hz=(9e3, 8.5e9),
    points=(2, 20_001),
    if_bandwidth_hz=(10.0, 1.5e6),
    power_dbm=(-55.0, 10.0),
    first_trace=Trace("", "S11"),
    byte_order="NORM",
    reports_clamping=False,
    waits_for_init=False,
    integer_format="%+d",
    real_format="%+.11E",
    block_digits=6,
)
E5063A = replace(
    E5071C,
    identity="Keysight Technologies,E5063A,SIMULATED,A.05.08",
    commands=_without(_COMMANDS, _E5071C_ONLY),
    band_hz=(100e3, 18e9),
    points=(2, 10_001),
    if_bandwidth_hz=(10.0, 300e3),
    power_dbm=(-20.0, 0.0),
)
