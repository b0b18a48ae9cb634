"""Which dialect each model speaks, and the two dialects that are variants of others."""

import re
from dataclasses import replace

from rotascan.drivers.errors import InstrumentError
from rotascan.drivers.scpi.dialects import E5080, PNA, S2VNA, ZNB, Channels, Dialect
from rotascan.protocols.errors import InputError

# Copper Mountain took its commands from the ENA. Older ENAs address only the selected trace.
ENA = replace(
    S2VNA,
    name="Keysight ENA (E5071C, E5063A)",
    maker=PNA.maker,
    model=r"E5071C|E5063A",
    prepare=("DISP:SPL D1", "DISP:WIND1:ACT", "CALC1:PAR1:SEL", "TRIG:SOUR BUS", "INIT1:CONT ON"),
    prepared={
        "selected trace": ("SERV:CHAN1:TRAC:ACT?", "1"),
        "trigger source": ("TRIG:SOUR?", "BUS"),
        "continuous triggering": ("INIT1:CONT?", "ON"),
    },
    optional=("TRIG:POIN OFF", *S2VNA.optional),
    power={},
    reverse_power={},
    power_if_present={**S2VNA.power, **S2VNA.reverse_power},
    channels=Channels("SERV:CHAN:COUN?", hold=("INIT{}:CONT", "OFF"), counted=True),
    data="CALC1:DATA:SDAT?",
    processing={
        name: query.replace(":TRAC{trace}", "")
        for name, query in S2VNA.processing.items()
        if name != "trace hold"
    },
    calibration={"type": S2VNA.calibration["type"]},
    error_term="SENS1:CORR:COEF? ET,2,1",
    binary_on_socket=True,
    calibrates=False,
    ready=None,
    sweep_time="SENS1:SWE:TIME?",
)

ZNL = replace(
    ZNB,
    name="Rohde & Schwarz ZNL and ZNLE",
    model=r"ZNLE?\d.*",
    on_connecting=("INST:SEL VNA",),  # A ZNL may be a spectrum analyzer too.
    power={},
    power_if_present=ZNB.power,
)

DIALECTS = {"s2vna": S2VNA, "pna": PNA, "e5080": E5080, "ena": ENA, "znb": ZNB, "znl": ZNL}


def dialect_named(name: str) -> Dialect:
    """Return the dialect that a rig file names, or raise `InputError`."""
    if name not in DIALECTS:
        raise InputError(
            f"There is no dialect {name!r}.",
            f"Set analyzer.dialect in the rig file to one of {', '.join(DIALECTS)}, or remove it.",
        )
    return DIALECTS[name]


def dialect_of(identity: str) -> Dialect:
    """Return the dialect of the analyzer that gave this answer to `*IDN?`."""
    maker, model, *_ = (field.strip() for field in f"{identity.strip(chr(34))},".split(","))
    for dialect in DIALECTS.values():
        if re.fullmatch(dialect.maker, maker, re.I) and re.fullmatch(dialect.model, model, re.I):
            return dialect
    families = "; ".join(f"{name} for {dialect.name}" for name, dialect in DIALECTS.items())
    raise InstrumentError(
        f"The instrument {identity[:100]!r} is not an analyzer that rotascan can drive.",
        'Set analyzer.driver = "librevna" in the rig file.'
        if maker.startswith("LibreVNA")
        else "Check analyzer.address in the rig file. If the model shares the commands of one that "
        f"rotascan knows, set analyzer.dialect: {families}.",
    )
