"""What the site records about every scan: the state of the daily check, and the audit entries."""

from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.scan_jobs import Bookkeeping
from rotascan.acquisition.scanfile.header import DailyCheckRecord
from rotascan.archive.scan_audit import audited
from rotascan.service.daily.status import daily_status


def _daily_check(instruments: Instruments) -> DailyCheckRecord:
    identity = instruments.analyzer_record.identity
    return daily_status(instruments.rig, simulated=instruments.simulated, analyzer=identity).record


BOOKKEEPING = Bookkeeping(_daily_check, audited)
