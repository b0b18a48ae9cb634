"""What a site keeps around its scan files. docs/archive.md is the guide."""

from rotascan.archive.api import (
    add_scans,
    back_up,
    erase,
    find_clash,
    find_patient,
    interrupted_scans,
    plan_erasure,
    pseudonym,
    rebuild_index,
    restore_backup,
    search_scans,
)
from rotascan.archive.audit import AuditEntry
from rotascan.archive.audit_api import audit_entries, verify_audit
from rotascan.archive.backup import Backup
from rotascan.archive.erasure import Erasure
from rotascan.archive.exports.api import export, export_name, export_table
from rotascan.archive.exports.publish import RESEARCH_FORMATS
from rotascan.archive.folders import home, scans_folder
from rotascan.archive.imports import import_fresnel, import_touchstone
from rotascan.archive.patients import Clash, ClashError
from rotascan.archive.restore import Restoration
from rotascan.archive.search import ScanRecord
from rotascan.archive.trail import AuditCheck

__all__ = [
    "RESEARCH_FORMATS",
    "AuditCheck",
    "AuditEntry",
    "Backup",
    "Clash",
    "ClashError",
    "Erasure",
    "Restoration",
    "ScanRecord",
    "add_scans",
    "audit_entries",
    "back_up",
    "erase",
    "export",
    "export_name",
    "export_table",
    "find_clash",
    "find_patient",
    "home",
    "import_fresnel",
    "import_touchstone",
    "interrupted_scans",
    "plan_erasure",
    "pseudonym",
    "rebuild_index",
    "restore_backup",
    "scans_folder",
    "search_scans",
    "verify_audit",
]
