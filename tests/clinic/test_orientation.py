import subprocess

import numpy as np
import pydicom
import pytest
from matplotlib.image import imread

import rotascan
from tests.clinic.quadrants import CASES, corner, hot_corner, scan_of


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_lesion_is_in_its_own_corner_in_the_report_and_the_dicom_image(case, tmp_path, program):
    scan = scan_of(case, tmp_path / "scan.h5")

    report = rotascan.export_pdf(scan, tmp_path / "report.pdf")
    render = [program("pdftoppm"), "-r", "50", "-png", "-singlefile", report, tmp_path / "page"]
    subprocess.run(render, check=True)
    assert hot_corner(255 * imread(tmp_path / "page.png")) == case.corner

    dataset = pydicom.dcmread(rotascan.export_dicom(scan, tmp_path / "image.dcm"))
    pixels = dataset.pixel_array
    middle = (len(pixels) - 1) / 2
    in_cup = np.hypot(*(np.indices(pixels.shape) - middle)) * dataset.PixelSpacing[0] < 55
    row, column = np.argwhere(in_cup & (pixels == pixels[in_cup].max())).mean(axis=0)
    assert corner(row, column, middle, middle) == case.corner
    assert (dataset.PatientOrientation, dataset.Laterality) == (["L", "F"], case.side[0].upper())
    found_mm = complex(column - middle, middle - row) * dataset.PixelSpacing[0]
    assert abs(found_mm - complex(case.x_mm, case.y_mm)) < 7
    assert case.quadrant in dataset.ImageComments
