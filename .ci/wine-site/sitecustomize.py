"""Runs at the start of every Python process under wine."""

import site
import sys
import types

site.addsitedir(r"C:\packages")

# pyserial lists COM ports with CM_MapCrToWin32Err, which wine 8 lacks.
ports = types.ModuleType("serial.tools.list_ports_windows")
ports.comports = lambda include_links=False: []
sys.modules[ports.__name__] = ports
