"""A host at the other end of a simulated controller's serial line, on simulated time."""

import math

import numpy as np

from rotascan.simulators.fault import Fault


class Host:
    def __init__(self, controller):
        self.controller = controller
        self.now = 0.0
        self.inbox = []
        """Pairs of a time and a line."""

    def open(self):
        self.controller.opened(self.now)

    def close(self):
        self.controller.closed(self.now)

    def write(self, text):
        self.controller.receive(text.encode("latin-1"), self.now)

    def inject(self, name, size=None):
        self.controller.inject(Fault(name, size=size), self.now)

    def repair(self):
        self.controller.repair(self.now)

    def run(self, until, stop=lambda: False):
        """Go from event to event, as the bench does."""
        while self.now < until and not stop():
            due = self.controller.next_event()
            if due is None and until == math.inf:
                return
            self.now = min(math.inf if due is None else due, until)
            text = self.controller.advance(self.now).decode("latin-1")
            self.inbox += [(self.now, line) for line in text.split("\r\n")[:-1]]

    def take(self):
        lines, self.inbox = [line for _, line in self.inbox], []
        return lines

    def listen(self, seconds=math.inf):
        """Every line for so long, or until the controller has nothing left to do."""
        self.run(self.now + seconds)
        return self.take()

    def ask(self, text, seconds=math.inf):
        self.write(text)
        return self.listen(seconds)

    def reply(self, text):
        """The first line that comes back, without waiting any longer."""
        self.write(text)
        self.run(math.inf, lambda: self.inbox)
        return self.inbox.pop(0)[1]

    def shaft(self, axis, ago_s=0.0):
        return self.controller.shaft_deg(axis, np.array([self.now - ago_s]))[0]


def with_axes(rig, **changes):
    """The rig with the same changes to both axes, or with `tx={...}` and `rx={...}` to one."""
    own = {name: changes.pop(name, {}) for name in ("tx", "rx")}
    axes = {name: getattr(rig, name).model_copy(update=changes | own[name]) for name in own}
    return rig.model_copy(update=axes)


def zaber_rig(rig, rx="1 1", tx="1 2"):
    turntable = rig.turntable.model_copy(update={"driver": "zaber"})
    rig = with_axes(rig, rx={"channel": rx}, tx={"channel": tx})
    return rig.model_copy(update={"turntable": turntable})
