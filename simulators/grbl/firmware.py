"""How GRBL's relatives differ. "grbl" and "grblhal" are checked against recordings."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Firmware:
    """The behaviour of one firmware. The defaults are those of GRBL 1.1h."""

    banner: str = "Grbl 1.1h ['$' for help]"
    identity: tuple[str, ...] = ("[VER:1.1h.20190830:{build}]", "[OPT:V,15,128]")
    boot_log: tuple[str, ...] = ()
    resets_on_open: bool = True
    boots_locked: bool = True
    buffer_bytes: int = 128
    crlf_is_one_line: bool = False
    hal: bool = False
    """It has grblHAL's homing, limits, alarms, reports and settings.

    docs/simulated-turntables.md lists how those differ.
    """
    search_travels: float = 1.5
    """How far homing looks for a switch."""
    alarm_silence_s: float = 0.5
    prepared_s: float = 0.045
    """Steps are prepared this far ahead, and no hold or override can take them back."""
    extra_settings: Mapping[int, float] = field(default_factory=dict)
    configured_by_file: bool = False
    """It has FluidNC's configuration, of which `$$` shows only a few read-only views."""
    errors_stick: bool = False
    """G-code keeps getting the last error until an empty line or a `$` command."""
    logs_errors: bool = False
    reports_unasked: bool = False
    """`$RI=ms` is understood."""


FIRMWARES = {
    "grbl": Firmware(),
    "grbl-usb": Firmware(resets_on_open=False),
    "grblhal": Firmware(
        banner="GrblHAL 1.1f ['$' or '$HELP' for help]",
        identity=(
            "[VER:1.1f.20260817:{build}]",
            "[OPT:VNMHL+,100,1024,3,0]",
            "[AXS:3:XYZ]",
            "[NEWOPT:ENUMS,RT+,HOME,TC,SED]",
            "[FIRMWARE:grblHAL]",
        ),
        resets_on_open=False,
        boots_locked=False,
        buffer_bytes=1024,
        crlf_is_one_line=True,
        hal=True,
        alarm_silence_s=0.1,
        prepared_s=0.088,
        extra_settings={10: 511, 14: 0, 22: 3, 39: 1, 43: 1, 44: 4, 45: 3, 46: 0, 62: 0, 63: 3},
        errors_stick=True,
    ),
    "fluidnc": Firmware(
        banner="Grbl 3.9 [FluidNC v3.9.9 (noradio) '$' for help]",
        identity=("[VER:3.9 FluidNC v3.9.9:{build}]", "[OPT:PHS]", "[MSG: Machine: Turntable]"),
        boot_log=(
            "ets Jul 29 2019 12:21:46",
            "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)",
            "[MSG:INFO: FluidNC v3.9.9]",
            "[MSG:INFO: Configuration file:config.yaml]",
        ),
        buffer_bytes=256,
        crlf_is_one_line=True,
        configured_by_file=True,
        search_travels=1.1,
        logs_errors=True,
        reports_unasked=True,
    ),
}
