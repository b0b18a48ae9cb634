"""Puts the console on the Windows desktop. `make shortcut` runs it."""

import sys
import sysconfig
from pathlib import Path

import platformdirs
from PyQt6.QtWidgets import QApplication

from rotascan.gui.look.icons import application_icon


def make_shortcut(folder: Path) -> Path:
    """Make or renew a shortcut to this installation's console in a folder, and return its path."""
    if sys.platform == "win32":
        import pythoncom
        from win32com.shell import shell

        program = Path(sysconfig.get_path("scripts"), "rotascan-gui.exe")
        picture, path = program.with_suffix(".ico"), folder / "rotascan.lnk"
        if not application_icon().save(str(picture)):
            raise OSError(f"Cannot write {picture}.")
        link = pythoncom.CoCreateInstance(
            shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink
        )
        link.SetPath(str(program))
        link.SetIconLocation(str(picture), 0)
        link.SetDescription("The scanner's console")
        link.SetWorkingDirectory(str(Path.home()))
        link.QueryInterface(pythoncom.IID_IPersistFile).Save(str(path), True)
        return path
    raise OSError("Shortcuts are for Windows. Here, run rotascan-gui.")


if __name__ == "__main__":
    application = QApplication(sys.argv[:1])
    try:
        print(f"Made {make_shortcut(platformdirs.user_desktop_path())}.")
    except OSError as error:
        sys.exit(f"Error: {error}")
