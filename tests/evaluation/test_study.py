import json
import shutil
import sys

import numpy as np
import pytest
from matplotlib.image import imread

import rotascan
from rotascan import InputError
from rotascan.acquisition.images import has_map
from rotascan.archive import scans_folder
from rotascan.evaluation import cohort, phantoms
from rotascan.evaluation.phantoms import breasts
from rotascan.protocols.phantom import Breast
from rotascan.simulators.anatomy import true_section
from tests.evaluation.drawn_images import drawn
from tests.stored_scans import damage, store


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    """A cohort whose fields come from cylinders, which are far quicker to solve than breasts."""
    usual, make_field = cohort._protocol(), phantoms.make_field
    few = usual.replace(sweep=usual.sweep.replace(points=5))

    def quick_field(phantom, frequency_hz):
        if isinstance(phantom, Breast):
            phantom = rotascan.load_phantom("lesion" if phantom.lesion else "healthy")
        return make_field(phantom, frequency_hz)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cohort, "_protocol", lambda: few)
        patch.setattr(phantoms, "make_field", quick_field)
        patch.setenv("ROTASCAN_HOME", str(tmp_path_factory.mktemp("data")))
        table = rotascan.make_cohort(tmp_path_factory.mktemp("cohort"), 10, seed=1)
        assert rotascan.search_scans() == rotascan.audit_entries() == []
    return table


def test_a_cohort_is_evaluated_from_the_command_line(findings, command, tmp_path):
    folder = shutil.copytree(findings.parent, tmp_path / "cohort")
    healthy = next(line for line in findings.read_text().splitlines() if "healthy" in line)
    patient, side, _ = healthy.split(",")
    damage(damaged := folder / f"simulated-{patient[-4:]}-{side}-1.h5")
    printed = command(
        *("evaluate", folder, "--findings", findings, "--method", "huygens", "--workers", 1),
        *("-o", tmp_path / "roc.png", "--json"),
    )
    result = json.loads(printed)
    assert (result["simulated"], result["patients"], result["scans"]) == (True, 10, 19)
    assert (result["positive_breasts"], result["negative_breasts"]) == (5, 14)
    assert [one["what"] for one in result["left_out"]] == [str(damaged.resolve())]
    assert len(result["results"]) == 6
    for figures in result["results"].values():
        assert all(0 <= f["low"] <= f["value"] <= f["high"] <= 1 for f in figures.values())
    assert imread(tmp_path / "roc.png").std() > 0
    assert "SIM1-" not in printed


def test_a_cohorts_scans_can_be_mapped(findings):
    assert has_map(rotascan.open_scan(next(findings.parent.glob("*.h5"))))


def test_shuffled_labels_give_chance_from_files_to_figures(images, tmp_path):
    """Each image is a fingerprint of its patient, which a leak would let a model recognise."""
    random, rows = np.random.default_rng(0), ["patient,side,label"]
    for number, label in enumerate(random.permutation(30) % 2):
        patient, hers = rotascan.Patient(id=f"TEST-{number}"), drawn(random, spot=random.uniform())
        rows.append(f"{patient.id},both,{label}")
        for repeat, side in enumerate(("left", "right", "left")):
            images[store(patient, tmp_path / f"{repeat}-{number}.h5", side=side)] = hers
    (table := tmp_path / "findings.csv").write_text("\n".join(rows))
    for result in rotascan.evaluate(tmp_path, table).results:
        assert result.auc.low < 0.5 < result.auc.high, result.name


def test_the_label_is_the_phantoms():
    for seed in range(4):
        lesion = seed % 2 == 0
        pair = breasts(np.random.default_rng(seed), lesion)
        assert [true_section(b).lesion_mm is not None for b in pair] == [lesion, False]


def test_too_few_patients_is_said_with_the_cause(findings, tmp_path):
    (table := tmp_path / "wrong.csv").write_text("patient,label\nnobody,1\n")
    with pytest.raises(InputError, match=r"has 0 and 0.*20, because no finding matches it"):
        rotascan.evaluate(findings.parent, table)


def test_simulated_and_measured_scans_are_not_mixed(findings):
    measured = store(rotascan.Patient(id="SIM1-0001"))
    with pytest.raises(InputError, match="Evaluate them apart"):
        rotascan.evaluate([findings.parent, measured], findings)


@pytest.mark.parametrize(
    ("missing", "extra"), [("sklearn", "evaluate"), ("skimage", "evaluate"), ("timm", "network")]
)
def test_without_a_library_the_message_says_what_to_install(findings, monkeypatch, missing, extra):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(InputError, match=rf"pip install .*\[{extra}\]"):
        rotascan.evaluate(findings.parent, findings, network=True)


def test_a_cohort_overwrites_nothing_and_stays_out_of_the_archive(findings):
    with pytest.raises(InputError, match="already in use"):
        rotascan.make_cohort(findings.parent)
    with pytest.raises(InputError, match="does not belong in the archive"):
        rotascan.make_cohort(scans_folder() / "cohort")
