"""The base of everything that users type as TOML, and its errors in one line."""

import difflib
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from airfoilgen.base.errors import InputError
from airfoilgen.base.toml import read_toml, toml_number

__all__ = ["Checked", "read_toml"]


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
            if isinstance(first["input"], str) and "number" in cause and (number := toml_number(first["input"])):
                cause += f"; write {number}, with no quotes"
            raise InputError(": ".join(filter(None, (origin, key, cause)))) from None
