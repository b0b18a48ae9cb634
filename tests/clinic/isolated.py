"""Runs a server that listens on every address in a network namespace, where that harms nobody.

Usage, under `unshare --net`: isolated.py LISTENER_FD COMMAND...
The listener was bound to the test's loopback, and is the only way in.
"""

import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

PORT = 11112


def connect():
    for _ in range(600):
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", PORT))
        time.sleep(0.05)
    raise SystemExit("the server did not start")


def relay(listener):
    while True:
        with listener.accept()[0] as outer, connect() as inner, suppress(ConnectionError):
            other = {outer: inner, inner: outer}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                other[source].sendall(data)


def main(descriptor, *command):
    links = subprocess.run(["ip", "-o", "address"], capture_output=True, check=True).stdout
    if links:
        raise SystemExit("this is not a fresh network namespace")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    listener = socket.socket(fileno=int(descriptor))
    with subprocess.Popen([*command, str(PORT)], stdin=subprocess.DEVNULL) as server:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        sys.stdin.read()  # until the test closes it, or dies
        server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
