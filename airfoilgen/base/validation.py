"""The base of everything that users type as TOML, and its errors in one line."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from airfoilgen.base.decoding import decode
from airfoilgen.base.errors import InputError

MOST_TOML_BYTES = 1_000_000


class Checked(BaseModel):
    """Frozen, finite, and strict about unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=(), defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key).lower(), cls.model_fields, 1)
                hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return given

    @classmethod
    def parse(cls, given: Any, origin: str) -> Self:
        """Validate, or raise an InputError that names `origin`, the key and the cause."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            key = "".join(f" {part + 1}" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
            cause = first["msg"].removeprefix("Value error, ").replace("Input should", "should")
            if first["type"] == "tuple_type":
                cause = f"should be a list; write each entry under [[{key}]], or put them in square brackets"
            if first["type"] not in ("value_error", "missing") and not isinstance(first["input"], dict | list):
                cause += f", not {first['input']!r}"
            raise InputError(": ".join(filter(None, (origin, key, cause)))) from None


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MOST_TOML_BYTES:
        raise InputError(f"{path}: larger than the limit of {MOST_TOML_BYTES:,} bytes")
    try:
        return tomllib.loads(decode(path.read_bytes()))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
