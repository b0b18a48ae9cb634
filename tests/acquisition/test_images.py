import json
import shutil
from contextlib import closing

import h5py
import numpy as np
import pytest
import skrf
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text
from typer.testing import CliRunner

import rotascan
from benchmarks.imaging_phantoms import write_scan
from rotascan.acquisition.scanfile.header import Header, InstrumentRecord
from rotascan.acquisition.scanfile.writer import ScanWriter, write_imported
from rotascan.cli.main import app
from rotascan.evaluation.phantoms import measure
from tests.stored_scans import store

PATIENT = rotascan.Patient(id="TEST-0001", name="Zoë Fictional")


@pytest.fixture(scope="module")
def protocol():
    quick = rotascan.load_protocol("quick")
    return quick.replace(sweep=quick.sweep.replace(points=41))


@pytest.fixture(scope="module")
def scans(tmp_path_factory, protocol):
    """A left breast with a lesion at (-25, 10) mm, and a healthy right one."""
    folder = tmp_path_factory.mktemp("scans")
    return [
        write_scan(
            folder / f"{side}.h5",
            measure(rotascan.load_phantom(name), protocol, seed=1),
            protocol,
            rotascan.Exam(patient=PATIENT, side=side, cup_mm=110, operator="Op"),
        )
        for name, side in (("lesion", "left"), ("healthy", "right"))
    ]


@pytest.fixture(scope="module")
def images(scans):
    return [rotascan.image(path) for path in scans]


@pytest.fixture
def copy(scans, tmp_path):
    return shutil.copy(scans[0], tmp_path / "copy.h5")


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def drawn(image):
    figure = Figure()
    rotascan.draw_image(image, figure.add_subplot(), outline=True)
    return {text.get_text(): text for text in figure.findobj(Text)}


def test_an_image_says_where_it_peaks(images):
    left, right = images
    assert left.score(-25, 10, 5).error_mm < 5
    assert (left.location.clock_hour, left.location.quadrant) == (10, "upper inner")
    row, column = np.searchsorted(left.y_mm, 10), np.searchsorted(left.x_mm, -25)
    assert left.region[row, column]
    assert left.values[row, column] > 0.8 * left.measures.maximum
    assert (left.quiet, right.quiet, left.sound, left.simulated) == (False, True, True, True)


def test_a_healthy_picture_has_no_hot_spot(images, tmp_path):
    warm_pixels = []
    for number, image in enumerate(images):
        rotascan.save_image(image, tmp_path / f"{number}.png")
        picture = imread(tmp_path / f"{number}.png")
        red, green, _, _ = picture[:, : int(0.75 * picture.shape[1])].T  # without the colour bar
        warm_pixels.append((green > red + 0.2).sum())
    assert warm_pixels[0] > 500
    assert warm_pixels[1] == 0
    assert rotascan.display_range(*images)[1] >= images[0].measures.maximum


def test_pictures_mark_each_side_and_hold_no_identity(images):
    left, right = map(drawn, images)
    assert left["3  outer"].get_position()[0] > 0 > left["9  inner"].get_position()[0]
    assert right["3  inner"].get_position()[0] > 0 > right["9  outer"].get_position()[0]
    assert left["12  head"].get_position()[1] > 0
    assert "SIMULATED" in left
    shown = " ".join(left) + json.dumps(images[0].summary()) + repr(images[0])
    assert "Left breast: focused" in shown
    assert "TEST-0001" not in shown
    assert "Fictional" not in shown


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda w: (w.supersede(3), w.set_status("incomplete")), "incomplete: 120 of 160 sweeps"),
        (lambda w: w.add_finding(rotascan.Finding("drift", "Drifted.")), "for quality: drift"),
    ],
    ids=["incomplete", "flagged"],
)
def test_an_unsound_scan_is_refused_or_marked(scans, copy, spoil, reason):
    writer = ScanWriter(copy)
    spoil(writer)
    writer.close()
    with pytest.raises(rotascan.UnsoundScanError, match=reason):
        rotascan.image(copy)
    with pytest.raises(rotascan.UnsoundScanError, match=f"reference scan .*{reason}"):
        rotascan.image(scans[1], reference=copy)
    image = rotascan.image(copy, "huygens", allow_flagged=True)
    assert image.summary()["sound"] is False
    assert reason in image.summary()["warnings"][0]
    stamp = "INCOMPLETE" if "incomplete" in reason else "FLAGGED"
    assert {stamp, image.warnings[0]} <= set("\n".join(drawn(image)).splitlines())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda w: w.set_status("abandoned"),
        lambda w: w.add_finding(rotascan.Finding("stalled-axis", "Stalled.", (1,))),
    ],
    ids=["abandoned", "flagged"],
)
def test_an_unsound_scan_stays_so_through_touchstone(tmp_path, spoil):
    with closing(ScanWriter(path := store(path=tmp_path / "scan.h5"))) as writer:
        spoil(writer)
    scan, folder = rotascan.open_scan(path), rotascan.export(path, "touchstone", tmp_path / "out")
    back = rotascan.import_touchstone(folder, tmp_path / "back.h5", scan.protocol, scan.exam)
    assert (back.status, back.stamps) == (scan.status, scan.stamps)
    assert [f.kind for f in back.findings] == [f.kind for f in scan.findings]
    with pytest.raises(rotascan.UnsoundScanError, match="Scan again"):
        rotascan.image(back)


def variant(source, path, s21=None, correction=None, **exam):
    """Store a scan's data again as another scan."""
    scan = rotascan.open_scan(source)
    analyzer = correction and InstrumentRecord(identity="A", calibration={"correction": correction})
    header = Header(
        exam=scan.exam.replace(**exam), protocol=scan.protocol, source="imported", analyzer=analyzer
    )
    write_imported(path, header, scan.frequency_hz, scan.s21 if s21 is None else s21)
    return path


@pytest.mark.parametrize(
    ("exam", "cause"),
    [
        ({"patient": rotascan.Patient(id="TEST-0002"), "side": "left"}, "not a scan of the same"),
        ({"side": "right"}, "her right breast"),
    ],
)
def test_another_breast_is_never_a_reference(scans, tmp_path, exam, cause):
    other = variant(scans[1], tmp_path / "other.h5", **exam)
    with pytest.raises(rotascan.InputError, match=cause):
        rotascan.image(scans[0], reference=other, allow_flagged=True)
    with pytest.raises(rotascan.InputError, match="the scan itself"):
        rotascan.image(other, reference=other)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"correction": "on"}, "Calibration was off for the scan and on for the reference"),
        ({"cup_mm": 95}, "95 mm cup"),
        ({"subject": "phantom", "patient": None, "side": None}, "is a phantom"),
    ],
)
def test_a_reference_measured_otherwise_is_refused_or_marked(scans, tmp_path, change, cause):
    scan = variant(scans[0], tmp_path / "scan.h5", correction="off")
    alike = variant(scans[1], tmp_path / "alike.h5", correction="off", side="left")
    unlike = variant(alike, tmp_path / "unlike.h5", **change)
    assert not rotascan.image(scan, reference=alike).warnings
    with pytest.raises(rotascan.UnsoundScanError, match=cause):
        rotascan.image(scan, reference=unlike)
    assert (
        cause in rotascan.image(scan, "huygens", reference=unlike, allow_flagged=True).warnings[0]
    )


@pytest.mark.parametrize(("at", "value"), [((1, 7, 20), 400), ((0, 0, 0), 1e200j), ((2, 9, 5), 0)])
def test_a_wild_value_is_kept_in_the_file_and_left_out_of_the_image(scans, tmp_path, at, value):
    s21 = rotascan.open_scan(scans[0]).s21
    s21[at] = value
    path = variant(scans[0], tmp_path / "wild.h5", s21)
    image = rotascan.image(path)
    assert image.score(-25, 10, 5).error_mm < 5
    assert f"wild value: 1. The first is TX {at[0]}, RX {at[1]}," in image.warnings[0]
    assert rotascan.open_scan(path).s21[at] == value


def test_sweeps_with_small_glitches_are_kept_if_there_are_many(scans, tmp_path):
    s21 = rotascan.open_scan(scans[0]).s21
    s21[:, ::8, 4] *= -1
    s21[1, 4, 30] = 400
    image = rotascan.image(variant(scans[0], tmp_path / "glitches.h5", s21))
    assert "may move the peak" in image.warnings[0]
    assert "wild value: 1. The first is TX 1, RX 4," in image.warnings[1]
    assert image.score(-25, 10, 5).error_mm < 5


def test_a_damaged_scan_is_never_imaged(copy):
    with h5py.File(copy, "r+") as file:
        file["entry/data/s21"][1, 2, 3] = 1
    with pytest.raises(rotascan.ScanFileError, match="TX 1, RX 2 is damaged"):
        rotascan.image(copy, allow_flagged=True)


def test_the_command_leaves_the_scan_and_any_picture_as_they_were(scans, tmp_path):
    before, picture = scans[0].read_bytes(), tmp_path / "new" / "a $x_1$.png"
    result = json.loads(
        run("image", scans[0], "--conductivity", 0.2, "-o", picture, "--json").stdout
    )
    assert result["method"] == "huygens"
    assert result["parameters"] == {"artefact_removal": "doublet", "conductivity_s_per_m": 0.2}
    assert {"peak_x_mm", "peak_y_mm", "max_over_mean", "blurred_median"} <= result.keys()
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert scans[0].read_bytes() == before
    for output, message in ((picture, "never overwritten"), (scans[0], r"must end in \.png")):
        with pytest.raises(rotascan.InputError, match=message):
            run("image", scans[0], "-o", output)


def test_many_files_carry_on_past_a_bad_one(scans, tmp_path):
    files = [scans[0], tmp_path / "gone.h5", scans[1]]
    result = run("image", *files, "--method", "huygens", "-o", tmp_path / "out", "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [one["side"] for one in report["images"]] == ["left", "right"]
    assert [one["file"] for one in report["failed"]] == [str(files[1])]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["left.png", "right.png"]
    with pytest.raises(rotascan.InputError, match=r"would be drawn to left\.png"):
        run("image", scans[0], tmp_path / "LEFT.h5", "-o", tmp_path / "other")


def test_a_touchstone_folder_images_like_the_scan_it_came_from(scans, images, tmp_path):
    scan = rotascan.open_scan(scans[0])
    frequency = skrf.Frequency.from_f(scan.frequency_hz, unit="Hz")
    for tx, rx in np.ndindex(scan.acquired.shape):
        s = scan.s21[tx, rx, :, None, None] * np.array([[0, 0], [1, 0]])
        skrf.Network(frequency=frequency, s=s).write_touchstone(tmp_path / f"tx{tx}_rx{rx}.s2p")
    path = tmp_path / "imported.h5"
    options = ["--protocol", "quick", "--cup", 110, "-o", path]
    assert "4 TX x 40 RX x 41" in run("import", "touchstone", tmp_path, *options).stdout
    assert rotascan.verify(path).ok
    assert f"x {images[0].peak_x_mm:g} mm, y {images[0].peak_y_mm:g}" in run("image", path).stdout


@pytest.mark.parametrize(
    ("name", "rod_mm"), [("dielTM_dec8f.txt", (1, 26)), ("FoamDielExtTM.exp", (-55.5, 0))]
)
def test_measured_rods_are_found_with_default_options(shared, tmp_path, name, rod_mm):
    run("import", "fresnel", shared / "data" / "fresnel" / name, "-o", tmp_path / "scan.h5")
    image = rotascan.image(tmp_path / "scan.h5")
    assert image.score(*rod_mm, radius_mm=15).error_mm < 6
    assert not image.quiet
    assert not image.simulated
    assert not image.warnings


def test_an_unsupported_place_is_named_nowhere(scans):
    image = rotascan.image(scans[0], "huygens")
    summary, shown = image.summary(), " ".join(drawn(image))
    assert summary["quiet"]
    assert summary["warnings"] == [summary["why_quiet"]]
    for text in (shown, run("image", scans[0], "--method", "huygens").stdout):
        assert "No place is marked" in text
        assert "ignores that tissue slows" in text
        assert "o'clock" not in text


def test_the_command_takes_a_band_and_the_pcnns_settings(scans):
    options = ["--method", "huygens", "--band-ghz", 1, 3, "--pcnn", 2, 0.1, 10, 1, "--json"]
    result = json.loads(run("image", scans[0], *options).stdout)
    assert result["parameters"]["band_ghz"] == [1, 3]
    assert result["pcnn"] == {"beta": 2, "alpha": 0.1, "v": 10, "iterations": 1}
    assert result["region_area_mm2"] == 9477  # in the first iteration, every pixel fires
