"""What the report and the DICOM image both say of a scan."""

from rotascan.acquisition.scanfile.reader import Scan
from rotascan.imaging import Image

NOTICE = "For research use only. Not a diagnosis."


def subject(scan: Scan) -> str:
    """Return what was scanned, such as "LEFT breast" or "Phantom"."""
    if side := scan.exam.side:
        return f"{side.upper()} breast"
    return "Empty chamber" if scan.exam.subject == "empty" else "Phantom"


def quality(scan: Scan) -> str:
    """Return the quality verdict, with the kinds of finding if it is flagged."""
    if scan.flagged:
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in scan.findings))
        return f"FLAGGED: {kinds or 'see its log'}"
    return "Passed" if scan.verdict == "passed" else "Not checked"


def peak(image: Image) -> str:
    """Return where the image peaks, or that no peak stands out."""
    return image.caption


def method(image: Image) -> str:
    """Return the imaging method and its artefact removal."""
    return f"{image.method}, {image.parameters['artefact_removal']} subtracted"
