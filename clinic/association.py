"""Open a DICOM association (a connection) with a peer. Every wait has a time limit."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pydicom.dataset import Dataset
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from rotascan.clinic.errors import PeerError, RefusedError
from rotascan.clinic.settings import Peer
from rotascan.clinic.tls import tls_context

VERIFICATION = UID("1.2.840.10008.1.1")

# Otherwise pynetdicom writes every worklist entry to the log.
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False
_config.LOG_HANDLER_LEVEL = "none"


@contextmanager
def associated(own_title: str, peer: Peer, service: UID) -> Iterator[Association]:
    """Yield an association that offers `service`, or raise `PeerError` saying why not."""
    entity = AE(own_title)
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = peer.timeout_s
    entity.add_requested_context(service, [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
    sockets: list[socket.socket] = []
    tls_failures: list[str] = []
    tls = (tls_context(peer, sockets, tls_failures), peer.host) if peer.tls else None
    connected = threading.Event()

    def requested(event: evt.Event) -> None:
        # pynetdicom does not close the socket of a connection that failed.
        if (link := event.assoc.dul.socket) and link.socket and not sockets:
            sockets.append(link.socket)

    def opened(event: evt.Event) -> None:
        # It would also block for ever on a peer that stops in the middle of a message.
        sockets[-1].settimeout(peer.timeout_s)
        connected.set()

    try:
        association = entity.associate(
            peer.host,
            peer.port,
            ae_title=peer.ae_title,
            tls_args=tls,
            evt_handlers=[(evt.EVT_ACSE_SENT, requested), (evt.EVT_CONN_OPEN, opened)],
        )
    except (OSError, UnicodeError):
        raise PeerError(f"Cannot find the host of {peer}.") from None
    try:
        if tls_failures:
            raise PeerError(f"No trusted TLS connection to {peer}: {tls_failures[0].rstrip('.')}.")
        if not connected.is_set():
            raise PeerError(f"Cannot connect to {peer}.")
        if association.is_rejected:
            raise PeerError(f"{peer} turned {own_title} away.", "Check both AE titles.")
        if association.rejected_contexts:
            raise PeerError(f"{peer} does not offer {service.name}.")
        if not association.is_established:
            raise _silence(peer)
        yield association
    except RuntimeError:  # pynetdicom's word for an association that ended between two calls
        if association.is_established:
            raise
        raise _silence(peer) from None
    finally:
        association.release()
        for used in sockets:
            used.close()


def check_status(status: Dataset, peer: Peer) -> None:
    """Raise if a request failed. Only its code is given: the peer's text may name the patient."""
    if "Status" not in status:
        raise _silence(peer)
    if code_to_category(status.Status) not in ("Success", "Warning", "Pending"):
        raise RefusedError(f"{peer} refused, with status {status.Status:04X}.")


def store(own_title: str, peer: Peer, dataset: Dataset) -> None:
    """Send a data set to a peer with C-STORE."""
    with associated(own_title, peer, dataset.SOPClassUID) as association:
        check_status(association.send_c_store(dataset), peer)


def echo(own_title: str, peer: Peer) -> None:
    """Check with C-ECHO that a peer answers."""
    with associated(own_title, peer, VERIFICATION) as association:
        check_status(association.send_c_echo(), peer)


def _silence(peer: Peer) -> PeerError:
    return PeerError(f"{peer} broke off, or gave no answer in {peer.timeout_s:g} s.")
