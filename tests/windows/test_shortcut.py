import os
from pathlib import Path

import pytest
from PyQt6.QtGui import QImage

from rotascan.gui.shortcut import make_shortcut


@pytest.mark.skipif(os.name != "nt", reason="needs Windows")
def test_the_shortcut_leads_to_the_console_and_has_its_icon(qapp, tmp_path):
    import pythoncom
    from win32com.shell import shell

    link = pythoncom.CoCreateInstance(
        shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink
    )
    link.QueryInterface(pythoncom.IID_IPersistFile).Load(str(make_shortcut(tmp_path)))
    program = Path(link.GetPath(shell.SLGP_RAWPATH)[0])
    assert (program.name, program.is_file()) == ("rotascan-gui.exe", True)
    assert QImage(link.GetIconLocation()[0]).width() == 256
