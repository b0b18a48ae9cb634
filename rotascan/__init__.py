"""Acquisition software for a rotating two-antenna microwave breast scanner.

Everything that a script needs is named here. docs/python.md is the guide.
"""

from importlib.metadata import version

from acquisition import events
from acquisition.archive.audit import AuditEntry
from acquisition.archive.backup import Backup
from acquisition.archive.erasure import Erasure
from acquisition.archive.patients import Clash, ClashError
from acquisition.archive.search import ScanRecord
from acquisition.archive.trail import AuditCheck
from acquisition.errors import (
    AbortedError,
    BusyError,
    MovedError,
    ScanError,
    ScanFileError,
    StorageError,
)
from acquisition.events import Event, Listener
from acquisition.exam import Exam, Patient, Side
from acquisition.export.publish import RESEARCH_FORMATS
from acquisition.job import Job
from acquisition.plan import Plan, Pose
from acquisition.quality.findings import Finding, Verdict
from acquisition.scanfile.corrections import Correction, corrections
from acquisition.scanfile.header import Motion
from acquisition.scanfile.reader import Scan, open_scan
from acquisition.scanfile.verify import Verification, verify
from acquisition.scanfile.writer import Measurement
from drivers.analyzer import Analyzer, AnalyzerInfo, AnalyzerSetup, SweepTiming
from drivers.clock import Clock
from drivers.errors import HaltedError, InstrumentError, PassingError, PositionLostError
from drivers.playback import PlaybackError, play_recording
from drivers.serial_link import SerialLink
from drivers.turntable import Position, Turntable, TurntableInfo
from drivers.visa_link import VisaLink
from protocols.errors import InputError, RotascanError
from protocols.model import FieldError
from protocols.phantom import CUPS_MM, Inclusion, Phantom, Skin, load_phantom
from protocols.protocol import Protocol, Sweep, load_protocol, protocol_names
from protocols.rig import REFERENCE_RIG, Rig, load_rig
from rotascan.archive import (
    add_scans,
    back_up,
    correct,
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
from rotascan.audit import audit_entries, verify_audit
from rotascan.clinic.documents import export_dicom, export_pdf, other_side
from rotascan.clinic.errors import PeerError
from rotascan.clinic.queue import Send
from rotascan.clinic.sending import cancel_send, deliver, outbox, queue_send
from rotascan.clinic.settings import ClinicSettings, clinic_settings, clinic_settings_path
from rotascan.clinic.worklist import Worklist, WorklistEntry, worklist
from rotascan.daily.comparison import DAILY_LIMIT_DB
from rotascan.daily.history import DailyResult, daily_history
from rotascan.daily.status import DailyStatus, daily_status
from rotascan.doctor.examination import check_connection, diagnose
from rotascan.doctor.report import Check, Report
from rotascan.evaluation.cohort import make_cohort
from rotascan.evaluation.plot import save_roc
from rotascan.evaluation.study import Evaluation, evaluate
from rotascan.exports import export, export_name, export_table
from rotascan.folders import home, scans_folder
from rotascan.images import (
    ARTEFACT_REMOVALS,
    COLOUR_MAP,
    METHODS,
    Image,
    UnsoundScanError,
    display_range,
    image,
)
from rotascan.imports import import_fresnel, import_touchstone
from rotascan.pictures import draw_image, save_image
from rotascan.planning import DEFAULT_PROTOCOL, plan
from rotascan.rig_files import default_rig, default_rig_path, save_default_rig, write_rig
from rotascan.rig_setup import SerialPort, Setting, controller_settings, new_rig, serial_ports
from rotascan.scan_jobs import ScanJob
from rotascan.scanner import Scanner, connect
from rotascan.simulation import Simulator, simulate
from rotascan.summary import summarize

__version__ = version("rotascan")

__all__ = [
    "ARTEFACT_REMOVALS",
    "COLOUR_MAP",
    "CUPS_MM",
    "DAILY_LIMIT_DB",
    "DEFAULT_PROTOCOL",
    "METHODS",
    "REFERENCE_RIG",
    "RESEARCH_FORMATS",
    "AbortedError",
    "Analyzer",
    "AnalyzerInfo",
    "AnalyzerSetup",
    "AuditCheck",
    "AuditEntry",
    "Backup",
    "BusyError",
    "Check",
    "Clash",
    "ClashError",
    "ClinicSettings",
    "Clock",
    "Correction",
    "DailyResult",
    "DailyStatus",
    "Erasure",
    "Evaluation",
    "Event",
    "Exam",
    "FieldError",
    "Finding",
    "HaltedError",
    "Image",
    "Inclusion",
    "InputError",
    "InstrumentError",
    "Job",
    "Listener",
    "Measurement",
    "Motion",
    "MovedError",
    "PassingError",
    "Patient",
    "PeerError",
    "Phantom",
    "Plan",
    "PlaybackError",
    "Pose",
    "Position",
    "PositionLostError",
    "Protocol",
    "Report",
    "Rig",
    "RotascanError",
    "Scan",
    "ScanError",
    "ScanFileError",
    "ScanJob",
    "ScanRecord",
    "Scanner",
    "Send",
    "SerialLink",
    "SerialPort",
    "Setting",
    "Side",
    "Simulator",
    "Skin",
    "StorageError",
    "Sweep",
    "SweepTiming",
    "Turntable",
    "TurntableInfo",
    "UnsoundScanError",
    "Verdict",
    "Verification",
    "VisaLink",
    "Worklist",
    "WorklistEntry",
    "add_scans",
    "audit_entries",
    "back_up",
    "cancel_send",
    "check_connection",
    "clinic_settings",
    "clinic_settings_path",
    "connect",
    "controller_settings",
    "correct",
    "corrections",
    "daily_history",
    "daily_status",
    "default_rig",
    "default_rig_path",
    "deliver",
    "diagnose",
    "display_range",
    "draw_image",
    "erase",
    "evaluate",
    "events",
    "export",
    "export_dicom",
    "export_name",
    "export_pdf",
    "export_table",
    "find_clash",
    "find_patient",
    "home",
    "image",
    "import_fresnel",
    "import_touchstone",
    "interrupted_scans",
    "load_phantom",
    "load_protocol",
    "load_rig",
    "make_cohort",
    "new_rig",
    "open_scan",
    "other_side",
    "outbox",
    "plan",
    "plan_erasure",
    "play_recording",
    "protocol_names",
    "pseudonym",
    "queue_send",
    "rebuild_index",
    "restore_backup",
    "save_default_rig",
    "save_image",
    "save_roc",
    "scans_folder",
    "search_scans",
    "serial_ports",
    "simulate",
    "summarize",
    "verify",
    "verify_audit",
    "worklist",
    "write_rig",
]
