"""The plainest possible clients of a bench, which share nothing with the drivers."""

import select
import socket

import numpy as np

from rotascan.protocols.phantom import load_phantom

LESION = load_phantom("lesion")
HZ = np.linspace(1e9, 3e9, 21)
BAND = "SENS:FREQ:STAR 1e9;STOP 3e9;:SENS:SWE:POIN 21"
ARM = f"{BAND};:CALC:PAR:DEF S21;:TRIG:SOUR BUS"


class Scpi(socket.socket):
    def __init__(self, bench):
        super().__init__()
        self.settimeout(60)
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            self.connect(("127.0.0.1", int(bench.rig.analyzer.address.split("::")[2])))
        except OSError:
            self.close()
            raise

    def write(self, line):
        self.sendall(line.encode() + b"\n")

    def read(self):
        line = b""
        while not line.endswith(b"\n") and (piece := self.recv(1)):
            line += piece
        return line.decode().strip()

    def ask(self, line):
        self.write(line)
        return self.read()

    def poll(self, seconds):
        return bool(select.select([self], [], [], seconds)[0])

    def sweep(self):
        assert self.ask("TRIG:SING;*OPC?") == "1"
        return as_complex(self.ask("CALC:DATA:SDAT?"))


def as_complex(text):
    return np.array(text.split(b"," if isinstance(text, bytes) else ","), float).view(complex)
