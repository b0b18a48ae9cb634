"""All that differs between the analyzer families, as one table each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError


@dataclass(frozen=True)
class NamedTraces:
    """The commands of a family whose traces have names. Each takes the name for `{}`."""

    catalogue: str
    define: str
    select: str = "CALC1:PAR:SEL '{}'"
    selected: str = "CALC1:PAR:SEL?"
    delete: str = "CALC1:PAR:DEL '{}'"


@dataclass(frozen=True)
class Dialect:
    """The SCPI commands of one analyzer family."""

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
    speed_up: tuple[str, ...]
    """Commands that only save time, so a model may refuse them."""
    hand_back: tuple[str, ...]

    trigger: str
    data: str
    frequencies: str
    binary: str

    processing: Mapping[str, str]
    """Optional queries for whatever would alter the data if it were on."""
    calibration: Mapping[str, str]
    """Optional queries that describe the calibration."""

    traces: NamedTraces | None = None
    binary_on_socket: bool = True
    ready: str | None = None
    sweep_time: str | None = None
    sweep_time_is_total: bool = False
    """Whether that time covers both directions of a two-port sweep."""


S2VNA = Dialect(
    name="Copper Mountain S2VNA",
    # Other brands sell the same analyzers, so the model decides. TR and R models do not run S2VNA.
    maker=r"(?!Keysight|Agilent|Rohde).*",
    model=r"(C[124]\d{3}|S[57]\d{3,4}|SC5\d{3}|M5\d{3}|A2\d{3}|(Planar[ -]?)?[38]\d4/1)\b.*",
    limits=("SERV:SWE:FREQ:MIN?", "SERV:SWE:FREQ:MAX?", "SERV:SWE:POIN?"),
    prepare=(
        "DISP:SPL 1",
        "DISP:WIND1:ACT",
        "CALC1:PAR:COUN 1",
        "CALC1:PAR1:DEF S21",
        "CALC1:PAR1:SEL",
        "TRIG:SOUR BUS",
        "INIT1:CONT ON",
    ),
    prepared={
        "measured parameter": ("CALC1:PAR1:DEF?", "S21"),
        "number of traces": ("CALC1:PAR:COUN?", "1"),
        "trigger source": ("TRIG:SOUR?", "BUS"),
        "continuous triggering": ("INIT1:CONT?", "ON"),
    },
    speed_up=("TRIG:SCOP ACT", "DISP:ENAB 0"),
    hand_back=("TRIG:SOUR INT", "DISP:ENAB 1"),
    trigger="TRIG:SING",
    data="CALC1:TRAC1:DATA:SDAT?",
    frequencies="SENS1:FREQ:DATA?",
    binary="FORM:DATA REAL",
    processing={
        "trace math": "CALC1:TRAC1:MATH:FUNC?",
        "time domain transform": "CALC1:TRAC1:TRAN:TIME:STAT?",
        "time gating": "CALC1:TRAC1:FILT:TIME:STAT?",
        "parameter conversion": "CALC1:TRAC1:CONV:STAT?",
        "trace hold": "CALC1:TRAC1:HOLD:TYPE?",
        "fixture simulation": "CALC1:FSIM:STAT?",
        "frequency offset": "SENS1:OFFS:STAT?",
        "port extension": "SENS1:CORR:EXT:STAT?",
        "electrical delay": "CALC1:CORR:EDEL:TIME?",
        "phase offset": "CALC1:CORR:OFFS:PHAS?",
    },
    calibration={
        "type": "SENS1:CORR:TYPE1?",
        "quality": "CALC1:CORR:STAT?",
        "information": "SENS1:CORR:INF? 2,1",
    },
    binary_on_socket=False,  # The maker supports it over HiSLIP alone.
    ready="SYST:READy?",
)

_TRACE_PROCESSING = {
    "trace math": "CALC1:MATH:FUNC?",
    "time domain transform": "CALC1:TRAN:TIME:STAT?",
    "time gating": "CALC1:FILT:TIME:STAT?",
}

PNA = Dialect(
    name="Keysight PNA and E5080",
    maker=r"(Keysight|Agilent).*",
    model=r"(N52\d\d|E836\d|E5080)[A-Z]*",
    limits=("SENS1:FREQ:STAR? MIN", "SENS1:FREQ:STOP? MAX", "SENS1:SWE:POIN? MAX"),
    prepare=("TRIG:SOUR IMM", "SENS1:SWE:MODE HOLD"),
    prepared={
        "trigger source": ("TRIG:SOUR?", "IMM"),
        "sweep mode": ("SENS1:SWE:MODE?", "HOLD"),
    },
    speed_up=("DISP:ENAB 0",),
    hand_back=("SENS1:SWE:MODE CONT", "DISP:ENAB 1"),
    trigger="SENS1:SWE:MODE SING",
    data="CALC1:DATA? SDATA",
    frequencies="SENS1:X?",
    binary="FORM:DATA REAL,64",
    processing={
        **_TRACE_PROCESSING,
        "fixture simulation": "CALC1:FSIM:STAT?",
        "port extension": "SENS1:CORR:EXT:STAT?",
        "electrical delay": "CALC1:CORR:EDEL:TIME?",
    },
    calibration={"type": "CALC1:CORR:TYPE?", "set": "SENS1:CORR:CSET:ACT? NAME"},
    traces=NamedTraces(catalogue="CALC1:PAR:CAT:EXT?", define="CALC1:PAR:EXT '{}',S21"),
    sweep_time="SENS1:SWE:TIME?",
)

ZNB = Dialect(
    name="Rohde & Schwarz ZNB and ZNA",
    maker=r"Rohde.*",
    model=r"ZN[AB]\d.*",
    limits=("SYST:FREQ? MIN", "SYST:FREQ? MAX", "SENS1:SWE:POIN? MAX"),
    prepare=("TRIG:SOUR IMM", "INIT1:CONT OFF"),
    prepared={
        "trigger source": ("TRIG:SOUR?", "IMM"),
        "continuous triggering": ("INIT1:CONT?", "OFF"),
    },
    speed_up=("SENS1:SWE:COUN 1", "SYST:DISP:UPD OFF"),
    hand_back=("INIT1:CONT ON", "SYST:DISP:UPD ON"),
    trigger="INIT1:IMM",
    data="CALC1:DATA? SDAT",
    frequencies="CALC1:DATA:STIM?",
    binary="FORM:DATA REAL,64",  # A bare REAL means 32 bits here.
    processing=_TRACE_PROCESSING,
    calibration={"date": "SENS1:CORR:DATE?"},
    traces=NamedTraces(catalogue="CALC1:PAR:CAT?", define="CALC1:PAR:SDEF '{}','S21'"),
    sweep_time="SENS1:SWE:TIME?",
    sweep_time_is_total=True,
)

DIALECTS = (S2VNA, PNA, ZNB)


def dialect_of(identity: str) -> Dialect:
    """Return the dialect of the analyzer that gave this answer to `*IDN?`."""
    maker, model, *_ = (field.strip() for field in f"{identity.strip(chr(34))},".split(","))
    for dialect in DIALECTS:
        if re.fullmatch(dialect.maker, maker, re.I) and re.fullmatch(dialect.model, model, re.I):
            return dialect
    raise InstrumentError(
        f"The instrument {identity[:100]!r} is not an analyzer that rotascan can drive.",
        "Check analyzer.address in the rig file. Supported: "
        f"{'; '.join(d.name for d in DIALECTS)}.",
    )
