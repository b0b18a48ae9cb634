from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotascan import Exam, FieldError, InputError, Patient
from rotascan.acquisition.dates import parse_date


@pytest.mark.parametrize("typed", ["1970-03-04", "1970/3/4", " 1970.03.04 ", date(1970, 3, 4)])
def test_year_first_dates_are_read(typed):
    assert Patient(id="T", birth_date=typed).birth_date == date(1970, 3, 4)


@pytest.mark.parametrize(
    "typed",
    [
        *("31/12/1970", "31.12.1970", "31. 12. 1970", "12-31-1970", "19701231", "31121970"),
        *("31 Dec 1970", "December 31st, 1970", "31DEC1970", "1970-Dec-31", "1970年12月31日"),
        "1970-12-31 00:00:00",
    ],
)
def test_every_unambiguous_spelling_of_a_date_is_read(typed):
    assert Patient(id="T", birth_date=typed).birth_date == date(1970, 12, 31)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("03.04.1970", "day or the month first"),
        ("03041970", "day or the month first"),
        ("31/12/70", "four digits"),
        ("31/02/1970", "not a day"),
        ("Dec 1970", "must be a date"),
    ],
)
def test_what_is_unclear_in_a_date_is_named(typed, cause):
    with pytest.raises(FieldError, match=cause):
        Patient(id="T", birth_date=typed)


@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d%m%Y", "%m%d%Y", "%Y%m%d", "%d %b %Y"]),
)
def test_a_date_is_refused_only_if_it_could_be_another_day(day, form):
    if form in ("%Y%m%d", "%d %b %Y") or day.day > 12 or day.day == day.month:
        assert parse_date(day.strftime(form)) == day
    else:
        with pytest.raises(InputError, match="day or the month first"):
            parse_date(day.strftime(form))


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
