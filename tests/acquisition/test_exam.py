from datetime import date

import pytest

from rotascan import Exam, FieldError, Patient


@pytest.mark.parametrize("typed", ["1970-03-04", "1970/3/4", " 1970.03.04 ", date(1970, 3, 4)])
def test_year_first_dates_are_read(typed):
    assert Patient(id="T", birth_date=typed).birth_date == date(1970, 3, 4)


@pytest.mark.parametrize("typed", ["03/04/1970", "1970-02-30", "2999-01-01", "1850-01-01", "86400"])
def test_a_bad_birth_date_is_refused_without_repeating_it(typed):
    with pytest.raises(FieldError) as caught:
        Patient(id="TEST-SECRET", birth_date=typed)
    assert list(caught.value.problems) == ["birth_date"]
    assert typed not in str(caught.value)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize("typed", ["", "  ", "a\nb", "a\0b", "x" * 65, "\udc80"])
def test_a_bad_id_is_refused(typed):
    with pytest.raises(FieldError, match=r"^id: "):
        Patient(id=typed)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"side": None}, "needs the side"),
        ({"side": "both"}, "side: should be 'left' or 'right'"),
        ({"cup_mm": 100}, "95, 110, 134"),
        ({"operator": None}, "needs the operator"),
        ({"consent": False}, "without consent"),
        ({"subject": "phantom"}, "take no patient"),
    ],
)
def test_an_exam_must_be_whole(exam, change, message):
    with pytest.raises(FieldError, match=message):
        exam.replace(**change)


def test_the_side_may_be_in_any_case(exam):
    assert exam.replace(side=" RIGHT").side == "right"


def test_identity_stays_out_of_repr(exam):
    shown = repr(exam.replace(notes="a private note")) + str(exam)
    assert not any(part in shown for part in ("TEST-0001", "Fictional", "1970", "private"))


def test_an_empty_chamber_needs_nothing_more():
    assert Exam(subject="empty").patient is None
