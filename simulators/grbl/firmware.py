"""How GRBL's relatives differ. Only "grbl" is checked against recordings of the real thing."""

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
    spare_axes: int = 0
    """Further axes that appear in reports, and never move."""
    extra_settings: Mapping[int, float] = field(default_factory=dict)
    configured_by_file: bool = False
    """`$$` shows only a few read-only views of the configuration."""
    errors_stick: bool = False
    """G-code keeps getting the last error until an empty line or a `$` command."""
    logs_errors: bool = False
    homes_single_axes: bool = False
    reports_unasked: bool = False
    """`$RI=ms` is understood."""
    extra_requests: bool = False
    """0x19 stops, and 0x87 asks for a full report."""


FIRMWARES = {
    "grbl": Firmware(),
    "grbl-usb": Firmware(resets_on_open=False),
    "grblhal": Firmware(
        banner="GrblHAL 1.1f ['$' or '$HELP' for help]",
        identity=(
            "[VER:1.1f.20260801:{build}]",
            "[OPT:VNMSL,35,1024,4,0]",
            "[AXS:4:XYZA]",
            "[NEWOPT:ENUMS,RT+,HOME,SED]",
            "[FIRMWARE:grblHAL]",
        ),
        resets_on_open=False,
        boots_locked=False,
        buffer_bytes=1024,
        crlf_is_one_line=True,
        spare_axes=1,
        extra_settings={14: 0, 15: 0, 37: 0, 39: 1, 43: 1, 44: 1, 45: 2, 46: 0, 62: 0, 63: 3},
        errors_stick=True,
        homes_single_axes=True,
        extra_requests=True,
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
        logs_errors=True,
        homes_single_axes=True,
        reports_unasked=True,
    ),
}
