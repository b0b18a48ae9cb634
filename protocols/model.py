"""The base class of the models that people fill in, and how they are read and written as TOML."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from rotascan.protocols.errors import InputError
from rotascan.protocols.text_files import read_text

MAX_CHARACTERS = 1_000_000
_MAX_KEY_PARTS = 32  # tomllib's time and memory grow with the square of their number
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(f"(?:{_KEY_PART}){{{_MAX_KEY_PARTS}}}")
_LONGEST_QUOTED = 64
_BUNDLED = Path(__file__).with_name("bundled")

M = TypeVar("M", bound="Model")


class _RaisesInputError(type(BaseModel)):  # type: ignore[misc]
    """Makes a constructor raise `FieldError` in place of pydantic's `ValidationError`.

    Pydantic builds nested models without calling them, so only the outermost model raises.
    """

    def __call__(cls, *args: Any, **fields: Any) -> Any:
        try:
            return super().__call__(*args, **fields)
        except ValidationError as error:
            raise FieldError(error) from None


if TYPE_CHECKING:
    _Base = BaseModel
else:

    class _Base(BaseModel, metaclass=_RaisesInputError):
        pass


class FieldError(InputError):
    """Some fields of a model were refused.

    The message names the keys and never their values, which may identify a patient.
    """

    def __init__(self, error: ValidationError) -> None:
        self.problems: dict[str, str] = {}
        """What is wrong, by dotted key. The key is empty where several fields disagree."""
        for problem in error.errors():
            key = ".".join(str(p + 1) if isinstance(p, int) else p for p in problem["loc"])
            text = "is missing" if problem["type"] == "missing" else problem["msg"]
            text = text.removeprefix("Value error, ").removeprefix("Input ")
            self.problems.setdefault(key, text)
        lines = [f"{key}: {text}" if key else text for key, text in self.problems.items()]
        super().__init__("; ".join(lines[:5]))


class Model(_Base):
    """An immutable, validated model. Keys may be in any letter case; an unknown one is refused."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        fields: dict[str, Any] = {}
        for name, value in data.items():
            written = str(name)[:_LONGEST_QUOTED]
            key = written.lower()
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key, cls.model_fields, n=1)
                hint = f"did you mean {close[0]!r}?" if close else ", ".join(cls.model_fields)
                raise ValueError(f"unknown key {written!r} ({'' if close else 'known: '}{hint})")
            if key in fields:
                raise ValueError(f"key {key!r} is given twice")
            # Pydantic would take `power_dbm = true` for 1 dBm.
            if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float):
                raise ValueError(f"{key} must be a number")
            if isinstance(value, int) and value.bit_length() > 64:  # TOML's own limit
                raise ValueError(f"{key}: is too large a number")
            if isinstance(value, str) and "\0" in value:  # HDF5 and the system cannot hold one
                raise ValueError(f"{key}: must not hold a NUL character")
            fields[key] = value
        return fields

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed."""
        return type(self)(**{**dict(self), **changes})

    def to_toml(self) -> str:
        """Return the model as TOML text, leaving out fields that are None."""
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))

    @classmethod
    def from_toml(cls, text: str) -> Self:
        """Make the model from TOML text. Raises `InputError` if the text is refused."""
        if _DEEP_KEY.search(text):
            raise InputError(f"a dotted key has more than {_MAX_KEY_PARTS} parts")
        try:
            fields = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            pasted = "\N{NO-BREAK SPACE}" in text
            remedy = "It holds a no-break space; type an ordinary one." if pasted else ""
            raise InputError(f"not valid TOML: {error}", remedy) from None
        except ValueError:  # Python's limit on the digits of an integer
            raise InputError("not valid TOML: a number has thousands of digits") from None
        return cls(**fields)


def read_toml(model: type[M], path: str | Path, what: str) -> M:
    """Read a model from a TOML file. `what` names the kind of file in messages, such as "rig"."""
    try:
        return model.from_toml(read_text(Path(path), MAX_CHARACTERS, errors="strict"))
    except OSError as error:
        raise InputError(f"Cannot read the {what} file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"The {what} file {path} is not UTF-8 text.", "Save it as UTF-8."
        ) from None
    except InputError as error:
        raise InputError(f"The {what} file {path}: {error.problem}", error.remedy) from None


def bundled_names(what: str) -> list[str]:
    """Return the names of the bundled files of one kind: "protocol" or "phantom"."""
    return sorted(file.stem for file in (_BUNDLED / f"{what}s").iterdir())


def read_bundled_or_file(model: type[M], source: str | Path, what: str) -> M:
    """Read the bundled file that `source` names, or else the TOML file at that path."""
    names = bundled_names(what)
    if isinstance(source, str) and source.lower() in names:
        source = _BUNDLED / f"{what}s" / f"{source.lower()}.toml"
    elif not Path(source).exists():
        raise InputError(f"No {what} {str(source)!r}.", f"Give a TOML file or: {', '.join(names)}.")
    return read_toml(model, source, what)
