"""Makes a scan's ID safe to use as a name."""

import re
import uuid

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def scan_key(scan_id: str) -> str:
    """A scan's ID as it may stand in a file name or the audit trail, whoever wrote the file."""
    return scan_id if _UUID.fullmatch(scan_id) else str(uuid.uuid5(uuid.NAMESPACE_OID, scan_id))
