"""`rotascan-gui`: opens the console."""

import argparse
import ctypes
import logging
import os
import signal
import sys
from collections.abc import Sequence
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QSettings, QTimer
from PyQt6.QtWidgets import QApplication, QMessageBox

import rotascan
from rotascan.archive import set_practice
from rotascan.gui.look import theme
from rotascan.gui.models.connection import RigConnection
from rotascan.gui.models.dispatch import Dispatcher
from rotascan.gui.models.message import explain
from rotascan.gui.models.simulation import Simulation
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.process_settings import configure_process
from rotascan.gui.window import Window
from rotascan.protocols import DEFAULT_PROTOCOL
from rotascan.service import default_rig_path

_SIMULATOR_OPTIONS = ("phantom", "right_phantom", "speed", "seed", "faults")
_SCREEN_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_SIGNAL_POLL_MS = 200


def main() -> None:
    """Open the console, and run it until its window is closed."""
    arguments = parse(sys.argv[1:])
    if sys.platform == "linux" and not any(map(os.environ.get, _SCREEN_VARIABLES)):
        sys.exit("Error: The console needs a screen, and there is none. `rotascan scan` does not.")
    if sys.platform == "win32":  # or the task bar shows Python's icon
        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("rotascan.console")
    application = QApplication(sys.argv[:1])
    try:
        log = RotatingFileHandler(rotascan.home() / "console.log", "a", 1_000_000, 1, "utf-8", True)
    except rotascan.RotascanError as error:
        if sys.stderr is None:  # started from a shortcut
            QMessageBox.critical(None, "rotascan", str(error))
        sys.exit(f"Error: {error}")
    logging.basicConfig(handlers=[log], format="%(asctime)s %(name)s %(message)s")
    window = open_window(arguments)
    sys.excepthook = lambda kind, error, trace: report_fault(window, error)
    window.finished.connect(application.quit)
    _shut_down_on_signals(window)
    window.resize(1366, 768)
    window.showMaximized()
    configure_process()
    sys.exit(application.exec())


def parse(words: Sequence[str]) -> argparse.Namespace:
    """Parse the command-line arguments of `rotascan-gui`."""
    parser = argparse.ArgumentParser(
        prog="rotascan-gui",
        description="The operator's console. By default it uses this computer's saved rig.",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--simulate", action="store_true", help="practise on simulated instruments")
    source.add_argument("--rig", type=Path, metavar="RIG.toml", help="the rig to use")
    parser.add_argument(
        "--protocol",
        default=DEFAULT_PROTOCOL,
        metavar="NAME|FILE",
        help="the protocol that is offered first (default: %(default)s)",
    )
    parser.add_argument("--theme", choices=theme.THEMES, help="default: as last chosen, or dark")
    add = parser.add_argument_group("with --simulate").add_argument
    add("--phantom", metavar="NAME|FILE", help="lesion (the default), healthy, or a TOML file")
    add("--right-phantom", metavar="NAME|FILE", help="another one for the right breast")
    add("--speed", metavar="N|max", help="times real time (default: 1)")
    add("--seed", type=int, metavar="N", help="makes the noise repeatable")
    add(
        "--fault",
        dest="faults",
        action="append",
        metavar="NAME[@SWEEP][:SIZE]",
        help="inject a fault; `rotascan faults` lists them",
    )
    arguments = parser.parse_args(words)
    if _simulator_options(arguments) and not arguments.simulate:
        parser.error("--phantom, --right-phantom, --speed, --seed and --fault need --simulate")
    return arguments


def open_window(arguments: argparse.Namespace) -> Window:
    """Build the window and start connecting to the rig. The caller shows the window."""
    set_practice(False)  # the theme is one for both
    settings = QSettings(str(rotascan.home() / "console.ini"), QSettings.Format.IniFormat)
    theme.apply(theme.THEMES.get(arguments.theme or str(settings.value("theme")), theme.DARK))
    set_practice(arguments.simulate)
    dispatcher = Dispatcher()
    flow = Workflow(dispatcher, RigConnection(dispatcher, _source(arguments), arguments.protocol))
    window = Window(flow, settings)
    flow.begin()
    return window


def report_fault(window: Window, error: BaseException) -> None:
    """Show and log an uncaught exception, and let any scan go on.

    By default PyQt would end the program, perhaps with a patient on the table.
    """
    detail = explain(error)
    window.flow.connection.add_to_log(detail)
    window.show_fault(detail)


def _source(arguments: argparse.Namespace) -> Path | Simulation | None:
    """Return the simulator's options or the rig file to use, or None if no rig is set up."""
    if arguments.simulate:
        return Simulation(**_simulator_options(arguments))
    saved = default_rig_path()
    return arguments.rig or (saved if saved.exists() else None)


def _simulator_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in _SIMULATOR_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def _shut_down_on_signals(window: Window) -> None:
    for number in signal.Signals:
        # A hang-up that the user chose to ignore, as with nohup, stays ignored.
        ignored = number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
        if number.name in _STOP_SIGNALS and not ignored:
            signal.signal(number, lambda *_: window.flow.dispatcher.post(window.shut_down))
    # Python handles signals only while Python code runs, so a timer wakes it from Qt's loop.
    poll = QTimer(window)
    poll.timeout.connect(lambda: None)
    poll.start(_SIGNAL_POLL_MS)
