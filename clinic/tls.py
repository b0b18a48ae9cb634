"""Encrypt a DICOM connection, and check that the peer is who the settings say."""

import ssl
from typing import Any

from rotascan.archive.folders import home
from rotascan.clinic.errors import PeerError
from rotascan.clinic.settings import Peer


def tls_context(peer: Peer, opened: list[Any], failures: list[str]) -> ssl.SSLContext:
    """Return the TLS settings for a peer: version 1.2 or later, its certificate and name checked.

    pynetdicom neither closes the socket of a failed handshake nor says why it failed. So each
    socket is added to `opened`, and the cause of each failure to `failures`.
    """

    class Reporting(ssl.SSLSocket):
        def connect(self, address: Any) -> None:
            opened.append(self)
            try:
                super().connect(address)
            except ssl.SSLError as error:
                failures.append(getattr(error, "verify_message", None) or error.reason)
                raise

    files = peer.ca_file, peer.certificate_file, peer.key_file
    authority, certificate, key = (home() / name if name else None for name in files)
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # or OpenSSL would prompt
    except OSError as error:
        raise PeerError(
            f"The TLS files for {peer} cannot be used: {error.strerror}.",
            "Check ca_file, certificate_file and key_file. They are PEM files with no password.",
        ) from None
    context.sslsocket_class = Reporting
    return context
