import threading
from typing import get_args

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rotascan.acquisition.control import Control, Signal
from rotascan.acquisition.events import EventStream, Progress, SweepStored


@given(st.lists(st.sampled_from(get_args(Signal))))
def test_any_order_of_signals_is_safe(signals):
    halts, states = [], []
    control = Control(lambda: halts.append(control.state), states.append)
    for signal in signals:
        control.signal(signal)
    assert halts == [state for state in states if state in ("pausing", "aborting")]
    if "finish" in signals:
        assert states.index("finished") == len(states) - 1
    elif "abort" in signals:
        assert not control.rest()


def test_a_stuck_listener_holds_up_no_other_and_hoards_no_traces():
    free, slow, quick = threading.Event(), [], []
    stream = EventStream([lambda event: (free.wait(), slow.append(event)), quick.append])
    for rx in range(500):
        stream.emit(SweepStored(0, rx, 0, 0, np.ones(3), Progress(rx, 500, 0)))
    free.set()
    stream.close()
    stream.catch_up()
    assert [event.rx for event in slow] == [event.rx for event in quick] == list(range(500))
    assert sum(event.s21 is not None for event in slow) < 110
