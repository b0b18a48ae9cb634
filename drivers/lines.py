"""Cuts a motion controller's byte stream into lines."""

MAX_LINE_BYTES = 1024


class LineReader:
    """Gives the same lines however the stream is split. Empty lines are dropped."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[str]:
        *lines, rest = (self._unfinished + data).split(b"\n")
        # A wrong baud rate gives endless noise with no line end.
        self._unfinished = rest[:MAX_LINE_BYTES]
        texts = (line[:MAX_LINE_BYTES].strip(b"\r").decode("ascii", "replace") for line in lines)
        return [text for text in texts if text]
