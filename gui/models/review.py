"""A stored scan to look at: its verdict, its image beside the other breast's, its raw data."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rotascan.acquisition import Correction
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.message import Message, explain, failure, format_time, passes
from rotascan.gui.models.scan_request import opposite

import rotascan
from rotascan import Image, RotascanError, Scan

CONDUCTIVITIES_S_PER_M = (0.01, 0.2, 0.4, 0.6)
"""The four weightings of the published Huygens images."""


@dataclass(frozen=True, eq=False)
class ImagePanel:
    """One breast's panel in the image viewer. If there is no image, the caption says why."""

    title: str
    caption: str
    image: Image | None = None
    taken: str = ""
    stamps: tuple[str, ...] = ()


@dataclass(frozen=True)
class Options:
    """The operator's choices for the reconstruction. None means the default."""

    method: str | None = None
    conductivity_s_per_m: float | None = None
    show_unsound: bool = False


class Review:
    """The scan under review and the other breast's, read and reconstructed in the background."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._opening = LatestTask(dispatcher)
        self._imaging = LatestTask(dispatcher)
        self.close()

    def close(self) -> None:
        """Forget the scans, and drop any result that is still to come."""
        self._opening.cancel()
        self._imaging.cancel()
        self.scan: Scan | None = None
        self.other: Scan | None = None
        self._no_other = ""
        self.corrections: tuple[Correction, ...] = ()
        self.options = Options()
        self.outline = False
        self.panels: list[ImagePanel] = []
        self.image: Image | None = None
        self._problem: Message | None = None

    def open(self, path: Path) -> None:
        """Start reading a scan, and then reconstruct it."""
        self.close()
        self._opening.run(partial(_read, path), self._opened, self._failed)

    def choose(self, options: Options) -> None:
        """Reconstruct the images with these options."""
        if self.scan:
            self.options = options
            self._show([_panel(scan, "Reconstructing…") for scan in self._scans()])
            self._imaging.run(
                partial(_reconstruct, self._scans(), options), self._show, self._failed
            )

    def show_outline(self, wanted: bool) -> None:
        self.outline = wanted
        self._dispatcher.notify()

    @property
    def busy(self) -> bool:
        return self._opening.busy or self._imaging.busy

    @property
    def unsound(self) -> bool:
        return self.scan is not None and not self.scan.sound

    @property
    def verdict(self) -> Message | None:
        return self._problem or (verdict(self.scan) if self.scan else None)

    def _scans(self) -> list[Scan]:
        return [scan for scan in (self.scan, self.other) if scan]

    def _opened(self, read: tuple[Scan, Scan | str, tuple[Correction, ...]]) -> None:
        self.scan, other, self.corrections = read
        self.other, self._no_other = (None, other) if isinstance(other, str) else (other, "")
        self.choose(self.options)

    def _failed(self, error: Exception) -> None:
        self._problem = failure("The scan cannot be shown", error)
        self.panels, self.image = [], None

    def _show(self, panels: list[ImagePanel]) -> None:
        assert self.scan is not None
        self.image, exam = panels[0].image, self.scan.exam
        if exam.side and not self.other:
            panels = [*panels, ImagePanel(opposite(exam).capitalize(), self._no_other)]
        self.panels = panels[::-1] if exam.side == "left" else panels


def verdict(scan: Scan) -> Message:
    """Return the message that sums up a scan's quality."""
    what = f"{scan.exam.side} breast" if scan.exam.side else scan.exam.subject
    findings = " ".join(dict.fromkeys(finding.message for finding in scan.findings[-2:]))
    stored = f"{scan.acquired.sum()} of {scan.acquired.size} sweeps are stored."
    if scan.needs_new_scan:
        return Message("danger", f"Not usable: the {what} moved", findings)
    if not scan.complete:
        return Message("warn", f"Unfinished: {what}", f"{stored} {findings}")
    if not scan.sound:
        where = f", {passes(scan.doubtful_passes)}" if scan.doubtful_passes else ""
        return Message("warn", f"Quality flagged: {what}{where}", findings)
    if scan.verdict == "unchecked":
        return Message("accent", f"Quality not checked: {what}", stored)
    return Message("good", f"Quality checks passed: {what}")


def _read(path: Path) -> tuple[Scan, Scan | str, tuple[Correction, ...]]:
    scan = rotascan.open_scan(path)
    scan.s21  # noqa: B018 - read now, so that the raw-data browser never touches the disk
    return scan, _other_breast(scan), rotascan.corrections(scan)


def _other_breast(scan: Scan) -> Scan | str:
    """Return the scan of her other breast, or a sentence that says why there is none."""
    try:
        path = rotascan.other_side(scan)
        other = rotascan.open_scan(path) if path else None
    except RotascanError as error:
        return explain(error)
    if other is None:
        return "No usable scan of this side on the same day"
    if not other.exam.same_patient(scan.exam):  # she may be another woman
        return "Not shown: the scan of this side has her ID, but her details are typed otherwise"
    return other


def _reconstruct(scans: list[Scan], options: Options) -> list[ImagePanel]:
    """Return a panel for each scan, all reconstructed by one method."""
    panels, method = [], options.method
    for scan in scans:
        if not (scan.sound or options.show_unsound):
            panels.append(_panel(scan, "No image: this scan is unfinished or flagged"))
            continue
        try:
            image = rotascan.image(
                scan, method, conductivity_s_per_m=options.conductivity_s_per_m, allow_flagged=True
            )
        except RotascanError as error:
            panels.append(_panel(scan, explain(error)))
            continue
        image.region  # noqa: B018 - segmented here, off the event loop
        method = image.method  # two images share a scale only if they share a method
        panels.append(_panel(scan, image.caption, image))
    return panels


def _panel(scan: Scan, caption: str, image: Image | None = None) -> ImagePanel:
    title = (scan.exam.side or scan.exam.subject).capitalize()
    return ImagePanel(title, caption, image, format_time(scan.header.start_time), scan.stamps)
