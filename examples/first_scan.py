"""Scan a fictional patient on the simulator, and read the result as numpy arrays."""

import numpy as np

import rotascan

patient = rotascan.Patient(id="DEMO-0001", name="Zoë Fictional", birth_date="1970-03-04")
exam = rotascan.Exam(patient=patient, side="left", cup_mm=110, operator="Demo Operator")

with rotascan.simulate(speed="max") as simulator, rotascan.connect(simulator.rig) as scanner:
    scanner.home()
    scan = scanner.scan(exam, "quick")

print(scan.path, scan.status, scan.verdict)
print(scan.s21.shape, f"mean |S21| {20 * np.log10(np.abs(scan.s21).mean()):.1f} dB")
