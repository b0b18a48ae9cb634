"""The simulator serves a raw socket. These tests take the driver's other ways to it."""

import select
import socket
import struct
import threading
from contextlib import closing, contextmanager, suppress

import numpy as np

from rotascan.drivers import visa_link
from rotascan.drivers.registry import make_analyzer
from tests.drivers.rigs import SWEEP

HEADER = struct.Struct("!2sBBIQ")
INITIALIZE_RESPONSE, DATA, DATA_END, SIZE_RESPONSE, ASYNC_RESPONSE = 1, 6, 7, 16, 18
PREFER_OVERLAP = 1  # pyvisa-py prints a remark if a server asks for this.


def take(connection):
    *_, parameter, length = HEADER.unpack(connection.recv(HEADER.size, socket.MSG_WAITALL))
    return parameter, connection.recv(length, socket.MSG_WAITALL) if length else b""


def give(connection, kind, parameter=0, payload=b"", control=0):
    connection.sendall(HEADER.pack(b"HS", kind, control, parameter, len(payload)) + payload)


def relay(listener, port):
    """One HiSLIP session. Every reply goes out as two messages."""
    with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as analyzer:
        for connection in (client, analyzer):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        take(client)
        give(client, INITIALIZE_RESPONSE, 0x0100_0001, control=PREFER_OVERLAP)
        with listener.accept()[0] as side, suppress(struct.error):
            take(side)
            give(side, ASYNC_RESPONSE)
            give(side, SIZE_RESPONSE, payload=take(side)[1])
            while True:
                if client in select.select([client, analyzer], [], [])[0]:
                    message_id, command = take(client)
                    analyzer.sendall(command)
                else:
                    reply = analyzer.recv(1 << 20)
                    give(client, DATA, message_id, reply[:1])
                    give(client, DATA_END, message_id, reply[1:])


@contextmanager
def over_hislip(rig):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = int(rig.analyzer.address.split("::")[2])
        thread = threading.Thread(target=relay, args=(listener, port), daemon=True)
        thread.start()
        address = f"TCPIP0::127.0.0.1::hislip0,{listener.getsockname()[1]}::INSTR"
        yield rig.replace(analyzer=rig.analyzer.replace(address=address))
        thread.join()


def check_a_sweep(served, rig):
    with closing(make_analyzer(rig, served.clock)) as analyzer:
        analyzer.connect()
        setup = analyzer.configure(SWEEP)
        analyzer.set_rf(True)
        analyzer.sweep()
        truth = served.bench.truth(*served.bench.angles_deg, SWEEP.frequency_hz)
        np.testing.assert_allclose(analyzer.fetch(), truth, atol=1e-4)
    assert not served.bench.rf_on
    return setup


def test_s2vna_goes_binary_over_hislip_and_nothing_is_printed(serve, capsys):
    served = serve(speed=1)
    with over_hislip(served.rig) as rig:
        assert check_a_sweep(served, rig).transfer == "binary"
    assert capsys.readouterr().out == ""


def test_a_visa_library_that_shows_no_socket_is_read_through_visa(serve, monkeypatch):
    monkeypatch.setattr(visa_link, "_socket_under", lambda resource: None)
    served = serve(speed=1, analyzer="pna")
    assert check_a_sweep(served, served.rig).transfer == "binary"
