"""All that differs between the analyzer families, as one table each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rotascan.drivers.scpi.traces import CountedTraces, NamedTraces, NumberedTraces, Traces


@dataclass(frozen=True)
class Channels:
    """The commands of a family whose channels sweep independently of each other."""

    catalogue: str
    hold: tuple[str, str]
    """The header, with `{}` for a channel's number, and the value that stops it sweeping."""
    fields: int = 1
    """How many fields the catalogue has for each channel. The first is its number."""
    counted: bool = False
    """Whether the catalogue is only the number of channels, which are numbered from 1."""


@dataclass(frozen=True)
class Segments:
    """The commands that load a table of segments, one for each frequency of a list."""

    start: str
    """It takes the `count` of segments."""
    row: str
    """It takes a segment's `number`, `hz`, `points`, `power` and `bandwidth`."""
    in_one_command: bool = True
    shared: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The headers and values under which every segment has the channel's power and bandwidth."""
    table: str | None = None
    """The query for the table, if that says more than the query for the frequencies."""
    fewest_points: int = 1


@dataclass(frozen=True)
class Dialect:
    """The SCPI commands of one analyzer family. `{trace}` stands for a trace's number."""

    name: str
    maker: str
    model: str
    """Patterns for the first two fields of `*IDN?`."""

    limits: tuple[str, str, str]
    """Optional queries for the lowest and highest frequency and the most points."""
    prepare: tuple[str, ...]
    """Commands that leave the channel waiting for our trigger."""
    prepared: Mapping[str, tuple[str, str]]
    """The queries that prove it, each with the start of the right answer."""
    optional: tuple[str, ...]
    """Commands that only affect timing, so a model may refuse them."""
    power: Mapping[str, tuple[str, str]]
    """The headers and values under which nothing transmits more than the channel's power."""
    hand_back: tuple[str, ...]

    trigger: str
    data: str
    frequencies: str
    binary: str

    processing: Mapping[str, str]
    """Optional queries for whatever would alter the data or the power if it were on."""
    calibration: Mapping[str, str]
    """Optional queries that describe the calibration."""

    reverse_power: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """More of `power`, needed only if port 2 is to transmit."""
    power_if_present: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """More of `power`, for settings that some models lack and so do not answer a query for."""
    error_term: str | None = None
    """An optional query for one error term at every point, if nothing else names a calibration."""
    on_connecting: tuple[str, ...] = ()
    """Commands that some models need before any other, and the rest refuse."""
    traces: Traces = field(default_factory=CountedTraces)
    segments: Segments | None = None
    channels: Channels | None = None
    binary_on_socket: bool = True
    calibrates: bool = False
    """Whether it takes the commands in `calibration.py`."""
    ready: str | None = None
    sweep_time: str | None = None
    sweep_time_is_total: bool = False
    """Whether that time covers both directions of a two-port sweep."""

    def for_trace(self, number: str) -> "Dialect":
        """Return the dialect with a trace's number filled in."""
        return replace(
            self,
            data=self.data.format(trace=number),
            frequencies=self.frequencies.format(trace=number),
            processing={name: q.format(trace=number) for name, q in self.processing.items()},
            calibration={name: q.format(trace=number) for name, q in self.calibration.items()},
        )


def _power_calibration(query: str) -> dict[str, str]:
    """Return the queries for a source power calibration, which changes the power unseen."""
    return {f"port {port} power calibration": query.format(port) for port in (1, 2)}


S2VNA = Dialect(
    name="Copper Mountain S2VNA",
    # Other brands sell the same analyzers, so the model decides. TR and R models do not run S2VNA.
    maker=r"(?!Keysight|Agilent|Rohde).*",
    model=r"((C[124]|SC[57]|M5|A2)\d{3}|S[57]\d{3,4}|(Planar[ -]?)?[38]\d4/1)[A-Z]?\b.*",
    limits=("SERV:SWE:FREQ:MIN?", "SERV:SWE:FREQ:MAX?", "SERV:SWE:POIN?"),
    prepare=(
        "DISP:SPL 1",  # Only the channels on show are swept.
        "DISP:WIND1:ACT",
        "TRIG:SOUR BUS",
        "INIT1:CONT ON",
    ),
    prepared={
        "layout of channels": ("DISP:SPL?", "1"),
        "trigger source": ("TRIG:SOUR?", "BUS"),
        "continuous triggering": ("INIT1:CONT?", "ON"),
    },
    optional=("TRIG:SCOP ACT", "DISP:ENAB 0"),
    power={"power slope": ("SOUR1:POW:SLOP:STAT", "OFF")},
    reverse_power={"port power coupling": ("SOUR1:POW:PORT:COUP", "ON")},
    hand_back=("TRIG:SOUR INT", "DISP:ENAB 1"),
    trigger="TRIG:SING",
    data="CALC1:TRAC{trace}:DATA:SDAT?",
    frequencies="SENS1:FREQ:DATA?",
    binary="FORM:DATA REAL",
    processing={
        "trace math": "CALC1:TRAC{trace}:MATH:FUNC?",
        "time domain transform": "CALC1:TRAC{trace}:TRAN:TIME:STAT?",
        "time gating": "CALC1:TRAC{trace}:FILT:TIME:STAT?",
        "parameter conversion": "CALC1:TRAC{trace}:CONV:STAT?",
        "trace hold": "CALC1:TRAC{trace}:HOLD:TYPE?",
        "fixture simulation": "CALC1:FSIM:STAT?",
        "frequency offset": "SENS1:OFFS:STAT?",
        "port extension": "SENS1:CORR:EXT:STAT?",
        "electrical delay": "CALC1:CORR:EDEL:TIME?",
        "phase offset": "CALC1:CORR:OFFS:PHAS?",
        **_power_calibration("SOUR1:POW:PORT{}:CORR?"),
    },
    calibration={
        "type": "SENS1:CORR:TYPE1?",
        "quality": "CALC1:CORR:STAT?",
        "information": "SENS1:CORR:INF? 2,1",
    },
    # The zeros say that no segment has a bandwidth, a power, a delay or a time of its own.
    segments=Segments(
        start="SENS1:SEGM:DATA 5,0,0,0,0,0,{count}",
        row="{hz},{hz},{points}",
        table="SENS1:SEGM:DATA?",
        fewest_points=2,
    ),
    binary_on_socket=False,  # The maker supports it over HiSLIP alone.
    calibrates=True,
    ready="SYST:READy?",
)


def _trace_processing(trace: str) -> dict[str, str]:
    """Return the queries that Keysight and R&S share, given how they address the trace."""
    return {
        "trace math": f"{trace}:MATH:FUNC?",
        "time domain transform": f"{trace}:TRAN:TIME:STAT?",
        "time gating": f"{trace}:FILT:TIME:STAT?",
        **_power_calibration("SOUR1:POW{}:CORR?"),
    }


def _keysight_processing(trace: str) -> dict[str, str]:
    return {
        **_trace_processing(trace),
        "trace hold": f"{trace}:HOLD:TYPE?",
        "fixture simulation": "CALC1:FSIM:STAT?",
        "frequency offset": "SENS1:FOM:STAT?",
        "port extension": "SENS1:CORR:EXT:STAT?",
        "electrical delay": f"{trace}:CORR:EDEL:TIME?",
        "phase offset": f"{trace}:OFFS:PHAS?",
    }


_CHANNEL_LEVELS = {
    "power of each segment": ("SENS1:SEGM:POW:CONT", "OFF"),
    "IF bandwidth of each segment": ("SENS1:SEGM:BWID:CONT", "OFF"),
}

PNA = Dialect(
    name="Keysight PNA",
    maker=r"(Keysight|Agilent).*",
    model=r"(N52\d\d|E836\d)[A-Z]*",
    limits=("SENS1:FREQ:STAR? MIN", "SENS1:FREQ:STOP? MAX", "SENS1:SWE:POIN? MAX"),
    prepare=("TRIG:SOUR IMM", "SENS1:SWE:MODE HOLD"),
    prepared={
        "trigger source": ("TRIG:SOUR?", "IMM"),
        "sweep mode": ("SENS1:SWE:MODE?", "HOLD"),
    },
    optional=("DISP:ENAB 0",),
    power={
        "power slope": ("SOUR1:POW:SLOP:STAT", "OFF"),
        "port power coupling": ("SOUR1:POW:COUP", "ON"),
        "port 2 source mode": ("SOUR1:POW2:MODE", "AUTO"),
    },
    hand_back=("SENS1:SWE:MODE CONT", "DISP:ENAB 1"),
    trigger="SENS1:SWE:MODE SING",
    data="CALC1:DATA? SDATA",
    frequencies="SENS1:X?",
    binary="FORM:DATA REAL,64",
    processing=_keysight_processing("CALC1"),
    calibration={"type": "CALC1:CORR:TYPE?", "set": "SENS1:CORR:CSET:ACT? NAME"},
    traces=NamedTraces(
        # Without DEF a trace's title replaces its name. Old firmware may not know the word.
        catalogues=("CALC1:PAR:CAT:EXT? DEF", "CALC1:PAR:CAT:EXT?"),
        define="CALC1:PAR:EXT '{}',{}",
        redefine="CALC1:PAR:MOD:EXT '{1}'",
    ),
    segments=Segments(
        start="SENS1:SEGM:LIST SSTOP,{count}", row="1,{points},{hz},{hz}", shared=_CHANNEL_LEVELS
    ),
    channels=Channels("SYST:CHAN:CAT?", hold=("SENS{}:SWE:MODE", "HOLD")),
    sweep_time="SENS1:SWE:TIME?",
)

# Keysight does not list the PNA's commands for a selected trace for this model.
E5080 = replace(
    PNA,
    name="Keysight E5080",
    model=r"E5080[A-Z]*",
    data="CALC1:MEAS{trace}:DATA:SDATA?",
    frequencies="CALC1:MEAS{trace}:X?",
    processing=_keysight_processing("CALC1:MEAS{trace}"),
    calibration={**PNA.calibration, "type": "CALC1:MEAS{trace}:CORR:TYPE?"},
    traces=NumberedTraces(),
)

ZNB = Dialect(
    name="Rohde & Schwarz ZNB, ZNBT and ZNA",
    maker=r"Rohde.*",
    model=r"ZN(A|BT?)\d.*",
    limits=("SYST:FREQ? MIN", "SYST:FREQ? MAX", "SENS1:SWE:POIN? MAX"),
    prepare=("TRIG:SOUR IMM", "INIT1:CONT OFF"),
    prepared={
        "trigger source": ("TRIG:SOUR?", "IMM"),
        "continuous triggering": ("INIT1:CONT?", "OFF"),
    },
    optional=(
        "SENS1:SWE:COUN 1",
        "INIT1:SCOP SING",
        "SENS1:COUP NONE",  # Forward and then back, where "chopped" alternates at each point.
        "SYST:DISP:UPD OFF",
    ),
    power={
        "port 1 power slope": ("SOUR1:POW1:SLOP", "0"),
        "port 2 power slope": ("SOUR1:POW2:SLOP", "0"),
        "port 1 power offset": ("SOUR1:POW1:OFFS", "0,CPAD"),
        "port 2 power offset": ("SOUR1:POW2:OFFS", "0,CPAD"),
        "port 2 permanent source": ("SOUR1:POW2:PERM", "OFF"),
    },
    hand_back=("INIT1:CONT ON", "SYST:DISP:UPD ON"),
    trigger="INIT1:IMM",
    data="CALC1:DATA? SDAT",
    frequencies="CALC1:DATA:STIM?",
    binary="FORM:DATA REAL,64",  # A bare REAL means 32 bits here.
    processing={
        **_trace_processing("CALC1"),
        "trace hold": "CALC1:PHOL?",
        "port extension": "SENS1:CORR:OFFS:STAT?",
    },
    calibration={"type": "SENS1:CORR:DATA:PAR? TYPE", "date": "SENS1:CORR:DATE?"},
    traces=NamedTraces(
        catalogues=("CALC1:PAR:CAT?",),
        define="CALC1:PAR:SDEF '{}','{}'",
        redefine="CALC1:PAR:MEAS '{}','{}'",
    ),
    segments=Segments(
        start="SENS1:SEGM:DEL:ALL",
        row="SENS1:SEGM{number}:INS {hz},{hz},{points},{power},0,0,{bandwidth}",
        in_one_command=False,
        shared=_CHANNEL_LEVELS,
    ),
    channels=Channels("CONF:CHAN:CAT?", hold=("INIT{}:CONT", "OFF"), fields=2),
    sweep_time="SENS1:SWE:TIME?",
    sweep_time_is_total=True,
)
