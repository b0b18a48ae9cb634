import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotascan.acquisition.importers.s2p import parse_s2p
from rotascan.acquisition.importers.touchstone import read_touchstone_folder
from rotascan.protocols.errors import InputError
from rotascan.protocols.protocol import Protocol, Ring, RxRing, Sweep

PROTOCOL = Protocol(
    name="six",
    sweep=Sweep(start_hz=1e9, stop_hz=9e9, points=1601),
    tx=Ring(radius_mm=300, angles_deg=(0, 9)),
    rx=RxRing(radius_mm=70, step_deg=120, count=3),
)
FREQUENCY_HZ = np.array([1e9, 1.5e9, 2.123456e9, 4e9])
S21 = np.random.default_rng(0).normal(size=(2, 3, 8)).view(complex) / 100
UNITS = {"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9}


def text(s21, form="RI", unit="Hz", frequency_hz=FREQUENCY_HZ):
    degrees = np.angle(s21, deg=True)
    a, b = {
        "RI": (s21.real, s21.imag),
        "MA": (abs(s21), degrees),
        "DB": (20 * np.log10(abs(s21) + 1e-300), degrees),
    }[form]
    rows = zip(frequency_hz / UNITS[unit], a, b, strict=False)
    # S11, S12 and S22 differ from S21, so that the wrong column cannot pass.
    lines = [f"{f:.9g} 0.1 0.2 {x:.12g} {y:.12g} 0.3 0.4 0.5 0.6" for f, x, y in rows]
    return "\n".join(["! 20 °C", f"# {unit} S {form} R 50", *lines, ""])


def version_2(text, keyword=""):
    keywords = f"[Number of Ports] 2\n[Two-Port Data Order] 21_12\n{keyword}\n[Network Data]"
    return "[Version] 2.0\n" + text.replace("R 50", f"R 50\n{keywords}") + "[End]"


@pytest.fixture
def folder(tmp_path):
    for tx, rx in np.ndindex(2, 3):
        (tmp_path / f"tx{tx:02d}_rx{rx:02d}.s2p").write_text(text(S21[tx, rx]), encoding="utf-8")
    return tmp_path


def test_frequencies_come_from_the_files_and_geometry_from_the_protocol(folder):
    (folder / "notes.txt").write_text("not a sweep")
    (folder / "._tx00_rx00.s2p").write_bytes(b"\0\5")
    counts = []
    data = read_touchstone_folder(folder, PROTOCOL, lambda *count: counts.append(count))
    np.testing.assert_allclose(data.s21, S21, rtol=1e-9)
    assert data.frequency_hz.tolist() == FREQUENCY_HZ.tolist()
    assert (data.protocol.shape, data.protocol.sweep.stop_hz) == ((2, 3, 4), 4e9)
    assert (counts[-1], data.simulated) == ((6, 6), False)


@pytest.mark.parametrize("form", ["RI", "MA", "DB"])
@pytest.mark.parametrize("unit", UNITS)
def test_any_format_and_unit_can_be_mixed(folder, form, unit):
    (folder / "tx01_rx02.s2p").write_text(text(S21[1, 2], form, unit), encoding="utf-8")
    np.testing.assert_allclose(read_touchstone_folder(folder, PROTOCOL).s21, S21, rtol=1e-9)


@pytest.mark.parametrize(
    "saved",
    [
        lambda t: t.upper().encode(),
        lambda t: t.lower().encode("latin-1"),
        lambda t: t.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda t: t.replace(" ", "\t").encode(),
        lambda t: (t + "! noise\n1e9 1.2 0.5 30 0.2\n").encode(),
        lambda t: (
            "! gamma sweep\n! Port impedance 50 ohm\n" + t + "!Port Impedance 50 0 50 0"
        ).encode(),
        lambda t: t.replace(".", ",").encode(),
        lambda t: t.replace("Hz S RI R 50", "R 50 RI S Hz").encode(),
        lambda t: t.replace("Hz S RI R 50", "Hz RI").encode(),
        lambda t: t.replace("R 50", "R 50\n0 1 0 1 0 1 0 1 0").encode(),
        lambda t: t.replace(" 0.3 ", "\n 0.3 ").encode(),
        lambda t: ("Phantom 3, 2024\n" + t).encode(),
        lambda t: version_2(t).encode(),
    ],
    ids=[
        *("upper", "lower, Latin-1", "BOM, CRLF, empty rows", "tabs", "noise data", "comments"),
        *("decimal commas", "option order", "few options", "0 Hz", "wrapped", "title", "version 2"),
    ],
)
def test_files_as_they_are_really_saved(folder, saved):
    (folder / "tx00_rx01.s2p").unlink()
    (folder / "TX0_Rx001.S2P").write_bytes(saved(text(S21[0, 1])))
    np.testing.assert_allclose(read_touchstone_folder(folder, PROTOCOL).s21, S21, rtol=1e-9)


@pytest.mark.parametrize("name", ["tx00_rx00.s2p", "tx01_rx00.s2p", "tx01_rx01.s2p"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text(S21[0, 0, :3]), "has 3 points from 1 to 2.123456 GHz, where other files have 4"),
        (text(S21[0, 0], frequency_hz=np.array([1, 2, 3, 4]) * 1e9), "has other steps"),
        (text(S21[0, 0], frequency_hz=FREQUENCY_HZ[::-1]), "frequencies descend"),
        (text(S21[0, 0], frequency_hz=FREQUENCY_HZ[[0, 2, 1, 3]]), "do not ascend"),
        (text(S21[0, 0])[:-20], "cut short"),
        (text(S21[0, 0] * 0), "zero throughout"),
        (text(S21[0, 0] * np.nan), "not numbers"),
        ("# GHz S RI R 50\n" + "".join(f"{f} .1 0\n" for f in range(1, 13)), "one-port"),
        (text(S21[0, 0]) + "5e9 0.1 0.2 0.3 0.4", "cut short"),
        (text(S21[0, 0]).replace("Hz S", "Hz GHz S"), "cannot also hold 'ghz'"),
        (text(S21[0, 0, :1]), "has 1 points"),
        (text(S21[0, 0]).replace("0.3 ", "x "), "not a two-port Touchstone file"),
        ("\0\x80 not text", "no option line"),
        (text(S21[0, 0]).replace("R 50", "R 75").replace("0.5 0.6", "0 0"), "75 ohms, .* all four"),
        (text(S21[0, 0]).replace("R 50", "R 0"), "not a positive number"),
        (text(S21[0, 0]).replace("Hz S", "Hz Y"), "plain S-parameters"),
        (version_2(text(S21[0, 0]), "[Mixed-Mode Order] D1,2 C1,2"), ""),
        (text(S21[0, 0]) + "! Port Impedance50 0 376.7 -0.1", "other port impedances"),
    ],
    ids=range(18),
)
def test_a_bad_file_is_named_wherever_it_comes(folder, name, content, cause):
    (folder / name).write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"{name} .*{cause}"):
        read_touchstone_folder(folder, PROTOCOL)


@pytest.mark.parametrize(
    ("ohms", "declared"),
    [
        ((75, 75), lambda t: t.replace("R 50", "R 75")),
        ((50, 100), lambda t: version_2(t, "[Reference] 50 100")),
    ],
)
def test_another_reference_impedance_is_converted_to_50_ohms(ohms, declared):
    def series_resistor(one, two):
        """S11, S21, S12 and S22 of 30 ohms between ports of these impedances."""
        through = 2 * np.sqrt(one * two)
        return np.array([30 + two - one, through, through, 30 + one - two]) / (30 + one + two)

    row = " ".join(f"{value} 0" for value in series_resistor(*ohms))
    file = parse_s2p(declared(f"# GHz S RI R 50\n1 {row}\n2 {row}\n"))
    read = [file.others["S11"], file.s21, file.others["S12"], file.others["S22"]]
    np.testing.assert_allclose(np.transpose(read), 2 * [series_resistor(50, 50)], rtol=1e-6)


@given(st.integers(0, 300), st.integers(0, 80), st.text("0123456789.e-,; \n#![]r", max_size=12))
def test_a_mangled_file_is_usable_or_gives_a_typed_error(at, cut, junk):
    whole = text(S21[0, 0])
    try:
        file = parse_s2p(whole[:at] + junk + whole[at + cut :])
    except InputError:
        return
    assert file.s21.shape == file.frequency_hz.shape
    assert np.isfinite(file.s21).all()


def test_missing_surplus_and_doubled_files_are_named(folder):
    (folder / "tx01_rx01.s2p").rename(folder / "tx02_rx01.s2p")
    with pytest.raises(InputError, match=r"lacks tx01_rx01\.s2p; .* no place for tx02_rx01\.s2p"):
        read_touchstone_folder(folder, PROTOCOL)
    (folder / "tx2_rx1.s2p").touch()
    with pytest.raises(InputError, match=r"tx02_rx01\.s2p and tx2_rx1\.s2p are the same position"):
        read_touchstone_folder(folder, PROTOCOL)
    with pytest.raises(InputError, match=r"Cannot read .*nowhere"):
        read_touchstone_folder(folder / "nowhere", PROTOCOL)


@pytest.mark.parametrize(("form", "filler"), [("RI", "0 0"), ("DB", "-200 0"), ("DB", "0 0")])
def test_every_parameter_that_was_measured_is_kept_and_a_filler_is_not(folder, form, filler):
    assert read_touchstone_folder(folder, PROTOCOL).others["S22"][1, 2, 3] == 0.5 + 0.6j
    for tx, rx in np.ndindex(2, 3):
        one_path = text(S21[tx, rx], form).replace("0.3 0.4 0.5 0.6", f"{filler} {filler}")
        content = one_path.replace(" 0.1 0.2 ", f" {filler} ") if tx == rx == 0 else one_path
        (folder / f"tx{tx:02d}_rx{rx:02d}.s2p").write_text(content, encoding="utf-8")
    data = read_touchstone_folder(folder, PROTOCOL)
    assert data.protocol.sweep.parameters == ("S21", "S11")
    assert np.argwhere(np.isnan(data.others["S11"]).any(axis=2)).tolist() == [[0, 0]]


def test_a_simulated_scan_stays_marked(folder):
    (folder / "tx00_rx00.s2p").write_text("! SIMULATED\n" + text(S21[0, 0]), encoding="utf-8")
    assert read_touchstone_folder(folder, PROTOCOL).simulated
