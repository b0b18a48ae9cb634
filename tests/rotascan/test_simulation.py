import rotascan
from tests.stored_scans import SMALL


def test_a_scan_stores_the_phantom_that_is_in_the_cup(rig_up):
    simulator, scanner = rig_up()
    healthy = rotascan.load_phantom("healthy")
    assert scanner.rig.simulation.phantom != healthy
    simulator.set_scene(healthy)
    scan = scanner.scan(rotascan.Exam(subject="phantom", cup_mm=110), SMALL)
    assert scan.header.rig.simulation.phantom == healthy
