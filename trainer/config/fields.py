"""The kinds of value that settings have. Values arrive as the text that the user typed."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    model_validator,
)

INT32_MAX = 2**31 - 1
BACKSLASH = "a backslash in double quotes is an escape in YAML. Use single quotes, or forward slashes."
_FLOAT32_MAX = 3.4e38


def _expand_exponent(value: Any) -> Any:
    """Counts are often written as 5e6 or 5.0e5."""
    if isinstance(value, str) and "e" in value.lower():
        return float(value)
    return value


def _has_no_thousands_point(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", value):
        raise ValueError(f"the point in {value} may separate thousands or decimals. Write it with no point.")
    return value


def _is_a_path(path: str) -> str:
    if re.search("[\a-\r\x1b]", path.strip()):
        raise ValueError(BACKSLASH)
    try:
        Path(path).expanduser()
    except RuntimeError:
        raise ValueError(f"'{path}' begins with the home of an unknown user. Write the path out.") from None
    return path


def code_name(code: str | Callable[..., Any]) -> str:
    if isinstance(code, str):
        return code
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"


def _is_code(code: Any) -> Any:
    if not (callable(code) or re.fullmatch(r"[\w.]+:[\w.<>]+", str(code))):
        raise ValueError(f"'{code}' is not MODULE:CLASS. Write it like my_networks:MyEncoder.")
    return code


# A class, or its name. It is saved as its name.
Code = Annotated[Any, AfterValidator(_is_code), PlainSerializer(code_name, when_used="json")]
PathText = Annotated[str, AfterValidator(_is_a_path)]
Integer = Annotated[int, BeforeValidator(_expand_exponent), BeforeValidator(_has_no_thousands_point)]
Count = Annotated[Integer, Field(ge=1)]
CountOrZero = Annotated[Integer, Field(ge=0)]
Int32 = Annotated[Integer, Field(ge=-1, le=INT32_MAX)]  # -1 is Unity's "unset"
Float32 = Annotated[float, Field(ge=-_FLOAT32_MAX, le=_FLOAT32_MAX)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    """A block of settings, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, value: Any) -> Any:
        return {} if value is None else value

    @classmethod
    def variant(cls, variants: Mapping[str, type[Self]], name: str | None, value: Any) -> Self:
        """Checks `value` as the named subclass. With no valid name, that mistake is the one to report."""
        return variants[name].model_validate(value) if name else cls()

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
