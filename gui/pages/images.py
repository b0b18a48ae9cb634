"""Review's Images tab."""

from dataclasses import replace

from PyQt6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from rotascan import METHODS, Image
from rotascan.gui.models.review import CONDUCTIVITIES_S_PER_M, MAP, Review
from rotascan.gui.widgets.controls import CheckBox, DropDown
from rotascan.gui.widgets.image_viewer import ImageViewer
from rotascan.gui.widgets.layout import STRETCH, card, divider, fill, row, scrolled
from rotascan.gui.widgets.text import Facts, Label
from rotascan.imaging import METHOD_LABELS


class ImagesTab(QWidget):
    """The image viewer, beside the reconstruction's controls and measures."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self.viewer = ImageViewer()
        self.method = DropDown(
            {name: METHOD_LABELS[name] for name in (*METHODS, MAP)},
            lambda name: self._choose(method=name, conductivity_s_per_m=None),
        )
        self.conductivity = DropDown(
            {value: f"{value:g} S/m" for value in (0.0, *CONDUCTIVITIES_S_PER_M)},
            lambda value: self._choose(method="huygens", conductivity_s_per_m=value),
        )
        self.conductivity.setPlaceholderText("For Huygens only")
        self.method.setAccessibleName("Method")
        self.conductivity.setAccessibleName("Conductivity")
        self.outline = CheckBox("PCNN outline", review.show_outline)
        self.unsound = CheckBox("Image it anyway", lambda yes: self._choose(show_unsound=yes))
        self.mapping = Label(role="caption", wrap=True)
        self.bar = QProgressBar()
        self.bar.setAccessibleName("The map's progress")
        self.bar.setTextVisible(False)
        self.facts = Facts()
        self.remarks = Label(role="caption", wrap=True)
        side = scrolled(
            card(
                self.unsound,
                self.mapping,
                self.bar,
                Label("Method", "caption"),
                self.method,
                Label("Conductivity", "caption"),
                self.conductivity,
                self.outline,
                divider(),
                self.facts,
                self.remarks,
                STRETCH,
                gap=5,
            )
        )
        side.setFixedWidth(250)
        side.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)
        fill(self, row((self.viewer, 1), side))

    def refresh(self) -> None:
        review, image, options = self._review, self._review.image, self._review.options
        self.viewer.show_images(review.panels, review.outline)
        method = options.method or (image.method if image else METHODS[0])
        self.method.show_value(method)
        used = image.parameters.get("conductivity_s_per_m") if image else None
        if method != "huygens":
            self.conductivity.setCurrentIndex(-1)
        elif used is not None:
            self.conductivity.show_value(used)
        self.outline.setChecked(review.outline)
        self.unsound.setChecked(options.show_unsound)
        self.unsound.setVisible(review.unsound)
        share = review.map_progress
        self.mapping.show_text(review.no_map if share is None else f"Making the map: {share:.0%}")
        self.bar.setValue(round(100 * (share or 0)))
        self.bar.setVisible(share is not None)

        imaged = [(one.title, one.image) for one in review.panels if one.image]
        self.facts.show_facts(
            (f"{name}, {title.lower()}", value)
            for title, image in imaged
            for name, value in _figures(image)
        )
        remarks = [f"{title}: {warning}" for title, image in imaged for warning in image.warnings]
        if review.outline:
            remarks.append("The outline marks something in any image, healthy or not.")
        self.remarks.show_text("\n".join(remarks))

    def _choose(self, **changes: str | float | bool | None) -> None:
        self._review.choose(replace(self._review.options, **changes))  # type: ignore[arg-type]


def _figures(image: Image) -> list[tuple[str, str]]:
    if not image.maps:
        return [("Max/Avg", f"{image.measures.max_over_mean:.1f}")]
    dense = None if image.warnings else image.maps.reading.figures.get("dense_share")
    misfit = "Misfit", f"{image.maps.misfit_db:.0f} dB"
    return [misfit] if dense is None else [("Dense", f"{dense:.0%}"), misfit]
