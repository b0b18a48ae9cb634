"""Review's Raw data tab."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QSlider, QWidget

from rotascan import Scan
from rotascan.gui.models import traces
from rotascan.gui.widgets.controls import ButtonGroup
from rotascan.gui.widgets.layout import STRETCH, card, column, fill, row
from rotascan.gui.widgets.plots import Curve
from rotascan.gui.widgets.text import Label


class RawDataTab(QWidget):
    """Plots of one sweep, and of one frequency against RX angle, chosen with three sliders."""

    def __init__(self) -> None:
        super().__init__()
        self._scan: Scan | None = None
        self._view: traces.View = "magnitude"
        self.views = ButtonGroup(traces.VIEWS, self._show_view)
        self.views.show_value(self._view)
        self.sliders = [self._slider(name) for name in ("TX", "RX", "Frequency")]
        self.captions = [Label() for _ in self.sliders]
        self.sweep, self.ring = Curve("One sweep"), Curve("One frequency, round the ring")
        self.sweep_title, self.ring_title = Label(role="strong"), Label(role="strong")
        pickers = (
            (column(caption, slider, gap=0), 1)
            for caption, slider in zip(self.captions, self.sliders, strict=True)
        )
        self.views.setFixedWidth(320)
        plots = row(
            (column(self.sweep_title, (self.sweep, 1), gap=0), 3),
            (column(self.ring_title, (self.ring, 1), gap=0), 2),
            gap=24,
        )
        fill(self, row(card(row(*pickers, column(STRETCH, self.views), gap=24), (plots, 1))))

    def show_scan(self, scan: Scan | None) -> None:
        if scan is self._scan:
            return
        self._scan = None
        for slider, size in zip(self.sliders, scan.s21.shape if scan else (1, 1, 1), strict=True):
            slider.setRange(0, size - 1)
            slider.setPageStep(max(size // 20, 1))
            slider.setValue(0)
        self._scan = scan
        self._draw()

    def _slider(self, name: str) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setAccessibleName(name)
        slider.valueChanged.connect(self._draw)
        return slider

    def _show_view(self, view: traces.View) -> None:
        self._view = view
        self._draw()

    def _draw(self) -> None:
        scan = self._scan
        if scan is None:
            self.sweep.clear()
            self.ring.clear()
            return
        tx, rx, point = (slider.value() for slider in self.sliders)
        frequency = f"{scan.frequency_hz[point] / 1e9:.3f} GHz"
        texts = (
            f"TX {tx + 1}, at {scan.tx_deg[tx]:g}°",
            f"RX {rx + 1}, at {scan.rx_deg[tx, rx]:g}°",
            f"Frequency {frequency}",
        )
        for caption, text in zip(self.captions, texts, strict=True):
            caption.setText(text)
        measured = scan.acquired[tx, rx]
        self.sweep_title.setText("This sweep" if measured else "This sweep was not measured")
        self.ring_title.setText(f"Round the ring at {frequency}")

        trace = traces.trace(scan.frequency_hz, scan.s21[tx, rx], self._view)
        self.sweep.name_axes(trace.x_label, trace.y_label)
        self.sweep.show_curve(trace.x, trace.y)
        by_angle = scan.rx_deg[tx].argsort()
        self.ring.name_axes("RX angle (degrees)", trace.y_label)
        self.ring.show_curve(
            scan.rx_deg[tx, by_angle], traces.shown(scan.s21[tx, by_angle, point], self._view)
        )
