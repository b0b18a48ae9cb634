"""Cuts a motion controller's byte stream into lines."""

MAX_LINE_BYTES = 1024


class LineReader:
    """Splits a byte stream into lines, with the same result however the bytes arrive."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[str]:
        """Take in more bytes, and return the non-empty lines that they complete."""
        *lines, rest = (self._unfinished + data).split(b"\n")
        # A wrong baud rate gives endless noise with no line end.
        self._unfinished = rest[:MAX_LINE_BYTES]
        texts = (line[:MAX_LINE_BYTES].strip(b"\r").decode("ascii", "replace") for line in lines)
        return [text for text in texts if text]
