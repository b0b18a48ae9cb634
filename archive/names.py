"""Make a scan ID safe to use as a name."""

import re
import uuid

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def scan_key(scan_id: str) -> str:
    """Return a scan ID as a UUID, which is safe in a file name or the audit trail.

    Our own IDs are UUIDs already. Another program may have written any text.
    """
    return scan_id if UUID.fullmatch(scan_id) else str(uuid.uuid5(uuid.NAMESPACE_OID, scan_id))
