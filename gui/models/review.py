"""A stored scan to look at: its verdict, its image beside the other breast's, its raw data."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import rotascan
from rotascan import METHODS, Image, RotascanError, Scan
from rotascan.acquisition import Correction, MapMaker, has_map
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.maps import Maps
from rotascan.gui.models.message import Message, explain, failure, format_time, passes
from rotascan.gui.models.scan_request import opposite

CONDUCTIVITIES_S_PER_M = (0.01, 0.2, 0.4, 0.6)
"""The four weightings of the published Huygens images."""
MAP = "tomography"
_NO_MAP = "No map: the antennas were not known for this scan, or its protocol is too short"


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
    """The scan under review and the other breast's, read and reconstructed in the background.

    If the scan has a map, the radar image stands in for it until it is ready.
    """

    def __init__(self, dispatcher: Dispatcher, maps: Maps) -> None:
        self._maps = maps
        self._mapping = LatestTask(dispatcher)
        self._dispatcher = dispatcher
        self._opening = LatestTask(dispatcher)
        self._imaging = LatestTask(dispatcher)
        self.close()

    def close(self) -> None:
        """Forget the scans, and drop any result that is still to come."""
        self._opening.cancel()
        self._imaging.cancel()
        self._mapping.cancel()
        self.scan: Scan | None = None
        self.other: Scan | None = None
        self._no_other = ""
        self.corrections: tuple[Correction, ...] = ()
        self.options = Options()
        self.outline = False
        self.no_map = ""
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
            self._mapping.cancel()
            work = partial(_reconstruct, self._scans(), options, self._maps.maker)
            if options.method == MAP:
                self._imaging.cancel()
                self._mapping.run(work, self._show, self._failed)
            else:
                self._imaging.run(work, self._show_radar, self._failed)

    @property
    def map_progress(self) -> float | None:
        """The share of the work on the maps that is done, or None if none is awaited."""
        scans = [scan for scan in self._scans() if has_map(scan)]
        if not (self._mapping.busy and scans):
            return None
        return sum(map(self._maps.share_done, scans)) / len(scans)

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

    def _show_radar(self, panels: list[ImagePanel]) -> None:
        self._show(panels)
        if self.options.method is None and self.image and has_map(self._scans()[0]):
            options = replace(self.options, method=MAP)
            work = partial(_reconstruct, self._scans(), options, self._maps.maker)
            self._mapping.run(work, self._show_maps, self._failed)

    def _show_maps(self, panels: list[ImagePanel]) -> None:
        """Put the maps in the radar images' place, unless the scan's own could not be made."""
        if panels[0].image:
            self._show(panels)
        else:
            self.no_map = f"No map. {panels[0].caption}"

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
    scan.antennas  # noqa: B018 - likewise
    return scan, _other_breast(scan), rotascan.corrections(scan)


def _other_breast(scan: Scan) -> Scan | str:
    """Return the scan of her other breast, or a sentence that says why there is none."""
    try:
        path = rotascan.other_side(scan)
        other = rotascan.open_scan(path) if path else None
        if other:
            other.antennas  # noqa: B018 - read here, off the event loop
    except RotascanError as error:
        return explain(error)
    if other is None:
        return "No usable scan of this side on the same day"
    if not other.exam.same_patient(scan.exam):  # she may be another woman
        return "Not shown: the scan of this side has her ID, but her details are typed otherwise"
    return other


def _reconstruct(scans: list[Scan], options: Options, maps: MapMaker) -> list[ImagePanel]:
    """Return a panel for each scan, all by one method. The default is a radar method."""
    panels, method = [], options.method or (METHODS[0] if any(map(has_map, scans)) else None)
    for scan in scans:
        if not (scan.sound or options.show_unsound):
            panels.append(_panel(scan, "No image: this scan is unfinished or flagged"))
            continue
        if method == MAP and not has_map(scan):
            panels.append(_panel(scan, _NO_MAP))
            continue
        loss = options.conductivity_s_per_m
        try:
            if method == MAP:
                image = maps.map_of(scan, allow_flagged=True)
            else:
                image = rotascan.image(scan, method, conductivity_s_per_m=loss, allow_flagged=True)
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
