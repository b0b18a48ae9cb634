"""Follow a scan's events, lose the analyzer half-way, and resume."""

import rotascan
from rotascan import events


def report(event: rotascan.Event) -> None:
    match event:
        case events.SweepStored(progress=progress) if progress.acquired % 40 == 0:
            print(f"{progress.acquired}/{progress.total}, {progress.remaining_s:.0f} s left")
        case events.Retried(message=message):
            print("Trying again:", message)


exam = rotascan.Exam(subject="phantom", cup_mm=110)
with (
    rotascan.simulate(speed="max", faults=["analyzer-gone@70"]) as simulator,
    rotascan.connect(simulator.rig) as scanner,
):
    try:
        scan = scanner.scan(exam, "quick", listeners=[report])
    except rotascan.ScanError as error:
        print("Stopped:", error)
        simulator.repair()
        scan = scanner.resume(error.path, listeners=[report])

print(scan.status, scan.verdict)
