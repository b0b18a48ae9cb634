"""The root of every error that rotascan raises on purpose."""


class RotascanError(Exception):
    """A failure whose message tells a person what happened and what to do.

    Messages never hold a patient's identity, so they are safe to log.
    """


class InputError(RotascanError, ValueError):
    """A file, option or argument was refused. Nothing has moved and nothing was written."""
