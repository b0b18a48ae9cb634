import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotascan import InputError
from rotascan.evaluation.labels import meanings, spelling
from rotascan.evaluation.table import read_rows


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "findings.csv"

    def rows(content, column=None, **values):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found = read_rows(path, column)
        meaning = meanings(found, **values)
        return [(row.patient, row.side, meaning.get(spelling(row.label))) for row in found]

    return rows


@pytest.mark.parametrize(
    "content",
    [
        "patient_id,side,finding\nA1,left,lesion\nA2,right,healthy",
        "\ufeffPatient ID;Side;Finding\r\nA1;LEFT;1,0\r\n;;\r\nA2;Right;0,0\r\n",
        "sep=;\rLabel;Laterality;Participant\rTRUE;L;A1\rFALSE;R;A2\r",
        "A \"trial, 2024\n\n\tpatient\tbreast\tresult\t\n\t A1 \tlt\tMF\n\t'A2\trt\tBF\n",
        'id, side, note, diagnosis\nA1, left, "a, b\nc", Malignant\nA2, right, , No finding\n',
        "patient,name,side,cancer\nA1,Zoë,left,yes\nA2,Åsa,right,no\n".encode("cp1252"),
        "Patient ID (MRN),Side (L/R),Cancer [yes/no]\nA1,L,yes\nA2,R,no\n",
        "patient,Left/Right,Side effects,label\nA1,L,none,1\nA2,R,none,0\n",
        "patient,side,label\nA1,l,1\npatient,side,label\nA2,r,0\n",
        "pseudonym,subject,side,findings,finding\nA1,patient,left,,1\nA2,patient,right,drift,0\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == [("A1", "left", True), ("A2", "right", False)]


@given(st.sampled_from(",;\t|"), st.text('ab,;\t|"\n é', max_size=12))
def test_no_remark_disturbs_its_row(read, separator, remark):
    text = io.StringIO()
    rows = [("patient", "remark", "side", "label"), ("A1", remark, "left", "1")]
    csv.writer(text, delimiter=separator).writerows(rows)
    assert read(text.getvalue()) == [("A1", "left", True)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("patient,side,label\nSECRET,left,healthy\nSECRET,right,benign", "'benign' on line 3"),
        ("patient,side,label\nSECRET,left,1\nSECRET,right,2", "'2' on line 3"),
        ("patient,side,label\nSECRET,up,1", "side on line 2"),
        ("patient,side,label\nSECRET,left,1,0", "line 2 has more cells"),
        ('patient,side,label\nSECRET,left,"1\nSECRET,right,0\n', "line 2 has a quotation mark"),
        ("patient,lesion,malignant\nSECRET,1,0", "'lesion' and 'malignant'.*--label-column"),
        ("patient,label\nSECRETé,1".encode("cp1252"), "line 2 is not UTF-8"),
        ("patient,label\nSECRET,1".encode("utf-16"), "CSV in UTF-8"),
        ("patient,Seite,label\nSECRET,R,1", "column 2, 'Seite', seems to hold sides"),
        ("patient,Cancer (left),Cancer (right)\nSECRET,1,0", "could each be the label"),
        ("SECRET,left,1", "no header"),
        ("", "no header"),
    ],
)
def test_what_is_ambiguous_is_refused_without_naming_anyone(read, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content)
    assert "SECRET" not in str(refusal.value)


def test_a_finding_headed_with_a_side_is_that_breasts_alone(read):
    assert read("patient,Cancer (right)\nA1,1\n") == [("A1", "right", True)]


def test_a_total_under_the_table_is_no_finding(read):
    assert read("patient,side,label\nA1,l,1\nA2,r,1\nTotal,,2\n")[-1] == ("Total", "", None)


def test_the_column_and_its_values_can_be_named(read):
    content = "patient,BI-RADS,label\nA1,1,x\nA2,5,x\nA3,n/a,x\n"
    found = read(content, "bi rads", positive=["5"], negative=["1"])
    assert [label for _, _, label in found] == [False, True, None]
    with pytest.raises(InputError, match="'1' on line 2"):
        read(content, "bi rads", positive=["5"])
