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


def method(image: Image) -> str:
    """Return the imaging method and its artefact removal, or what a map shows."""
    if image.maps:
        return f"Relative permittivity at {image.maps.frequency_hz / 1e9:g} GHz"
    return f"{image.method}, {image.parameters['artefact_removal']} subtracted"


def figures(image: Image) -> list[tuple[str, str]]:
    """Return the names and values of the numbers that describe an image."""
    if not image.maps:
        return [("Max/Avg", f"{image.measures.max_over_mean:.2f}")]
    found, fit = image.maps.reading.figures, f"misfit {image.maps.misfit_db:.0f} dB"
    tissue = f", {found['dense_share']:.0%} dense tissue" if "dense_share" in found else ""
    if image.warnings:  # the rest would be as unsure as the map
        return [("Map", fit)]
    return [("Map", f"Permittivity to {found['peak_permittivity']:.0f}{tissue}, {fit}")]
