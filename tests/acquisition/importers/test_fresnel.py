import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotascan
from rotascan.acquisition.importers.fresnel import parse_fresnel

# Made-up values in the first set's layout: 4 views, 49 of 72 receivers, 2 frequencies.
ROWS = [
    (tx + 1, (18 * tx + 12 + rx) % 72 + 1, f, tx + 0.5, rx + 0.25, -1.5, f / 8)
    for tx in range(4)
    for rx in range(49)
    for f in (2, 4)
]
LINES = ["  ".join(map(str, row)) for row in ROWS]
TEXT = "\n".join(LINES)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace("\n", "\r\n\r\n"),
        "Institut Fresnel\n# 2001\n8 frequencies\n\n" + TEXT,
        TEXT.replace("  ", "\t"),
        TEXT.replace("  ", ","),
        TEXT.replace("  ", ", "),
        TEXT.replace("  ", ";").replace(".", ","),
        "\n".join(reversed(LINES)),
    ],
    ids=range(8),
)
def test_every_spelling_gives_the_same_data(text):
    data = parse_fresnel(text)
    assert data.protocol.tx_deg.tolist() == [0, 90, 180, 270]
    assert data.protocol.rx_deg[3, [0, -1]].tolist() == [330, 210]
    assert data.frequency_hz.tolist() == [2e9, 4e9]
    assert (data.total[3, 48, 1], data.no_target[3, 48, 1]) == (3.5 + 48.25j, -1.5 + 0.5j)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (LINES[:-1], "TX 4, RX 43 at 4 GHz is missing"),
        (LINES + LINES[:1], "TX 1, RX 13 at 2 GHz is given twice"),
        ([*LINES[:9], "1 17 4 0.5", *LINES[10:]], "line 10 does not hold seven numbers"),
        (LINES[:294], "may be cut short"),
        (["nothing"], "no lines of seven numbers"),
    ],
)
def test_a_faulty_file_is_refused_by_cause(lines, message):
    with pytest.raises(rotascan.InputError, match=message):
        parse_fresnel("\n".join(lines))


@given(st.integers(0, len(TEXT)), st.integers(0, 200), st.text("0123456789.e-,; \nx", max_size=20))
def test_a_mangled_file_is_whole_or_gives_a_typed_error(at, cut, junk):
    try:
        data = parse_fresnel(TEXT[:at] + junk + TEXT[at + cut :])
    except rotascan.InputError:
        return
    assert data.total.shape == (4, 49, 2)


@pytest.mark.parametrize(("name", "step_deg"), [("dielTM_dec8f.txt", 5), ("FoamDielExtTM.exp", 1)])
def test_measured_data_comes_through_the_drivers_unchanged(
    shared, tmp_path, rig_up, name, step_deg
):
    source = shared / "data" / "fresnel" / name
    _, scanner = rig_up(replay=rotascan.import_fresnel(source, tmp_path / "imported.h5"))
    scan = scanner.scan()

    assert (scan.header.source, scan.simulated, scan.verdict) == ("replayed", True, "passed")
    rows = np.loadtxt(source)
    assert len(rows) == scan.s21.size
    tx = rows[:, 0].astype(int) - 1
    rx = (scan.rx_deg[tx] == (rows[:, 1:2] - 1) * step_deg).argmax(axis=1)
    f = np.searchsorted(scan.frequency_hz, rows[:, 2] * 1e9 - 1)
    assert np.array_equal(scan.s21[tx, rx, f], rows[:, 3] + 1j * rows[:, 4])
    assert np.array_equal(scan.reference[tx, rx, f], rows[:, 5] + 1j * rows[:, 6])
