"""Search, correct, audit, back up, erase and export a site's scans. See docs/archive.md."""

from rotascan.acquisition.files import expanded
from rotascan.acquisition.scanfile.corrections import Correction
from rotascan.archive.audit import AuditEntry, audit_entries, verify_audit
from rotascan.archive.backup import Backup, back_up
from rotascan.archive.erasure import Erasure, erase, plan_erasure
from rotascan.archive.exports.publish import RESEARCH_FORMATS, export, export_name, export_table
from rotascan.archive.folders import home, scans_folder
from rotascan.archive.imports import add_scans, import_fresnel, import_touchstone
from rotascan.archive.index import rebuild_index
from rotascan.archive.patients import Clash, ClashError, find_clash, find_patient
from rotascan.archive.pseudonyms import pseudonym
from rotascan.archive.restore import Restoration, restore_backup
from rotascan.archive.search import AnyScan, ScanRecord, interrupted_scans, search_scans
from rotascan.archive.trail import AuditCheck

__all__ = [
    "RESEARCH_FORMATS",
    "AnyScan",
    "AuditCheck",
    "AuditEntry",
    "Backup",
    "Clash",
    "ClashError",
    "Correction",
    "Erasure",
    "Restoration",
    "ScanRecord",
    "add_scans",
    "audit_entries",
    "back_up",
    "erase",
    "expanded",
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
