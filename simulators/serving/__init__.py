"""The simulators' ports, thread and timekeeping. The instruments themselves do no I/O."""
