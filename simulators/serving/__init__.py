"""The simulators' ports and their time: all the I/O that the instruments themselves lack."""
