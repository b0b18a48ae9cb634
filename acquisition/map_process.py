"""The process in which `MapMaker` has one map made. It ends if its parent does."""

import pickle
import sys

from rotascan.acquisition.errors import unexpected
from rotascan.acquisition.images import image
from rotascan.protocols.errors import RotascanError


def main() -> None:
    """Read a scan from standard input, and write the progress and then the map or the error."""
    scan, allow_flagged = pickle.load(sys.stdin.buffer)
    try:
        _tell(image(scan, "tomography", progress=_report, allow_flagged=allow_flagged))
    except RotascanError as error:
        _tell(error)
    except Exception as error:
        _tell(unexpected(error))


def _report(share: float) -> None:
    _tell(float(share))
    pickle.load(sys.stdin.buffer)  # the word to go on


def _tell(message: object) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
