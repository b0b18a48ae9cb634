from datetime import UTC, datetime

import pytest

import rotascan
from rotascan.acquisition.scanfile.writer import ScanWriter
from tests.stored_scans import ADA


@pytest.fixture(scope="package")
def talkative(tmp_path_factory, tiny):
    """A continuous scan with her name in every place that takes text."""
    folder, typed = tmp_path_factory.mktemp("talkative"), f"{ADA.name} {ADA.id}"
    labels = ("study_id", "site_id", "visit_id", "accession_number", "study_instance_uid")
    exam = rotascan.Exam(
        patient=ADA,
        side="right",
        cup_mm=110,
        operator="Olga Operator",
        notes="Scar from a biopsy",
        **dict.fromkeys(labels, typed),
    )
    protocol = tiny.replace(name=typed, description=typed)
    rig = rotascan.REFERENCE_RIG.replace(name=typed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROTASCAN_HOME", str(folder / "home"))
        with (
            rotascan.simulate(speed="max", seed=1, rig=rig, calibrated=True) as simulator,
            rotascan.connect(simulator.rig) as scanner,
        ):
            scan = scanner.scan(exam, protocol, folder / f"{typed}.h5", motion="continuous")
        writer = ScanWriter(scan.path)
        writer.log("retry", f"Cannot write {scan.path} on {datetime.now(UTC):%Y-%m-%d}")
        writer.add_finding(rotascan.Finding("noise", typed, (0, 2)))
        writer.close()
        return rotascan.correct(scan, side="left", reason=typed, operator="Olga Operator")
