"""How settings are read: forgiving of spelling, strict about keys, and with errors that name the key."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic import model_validator as validator

from seann.basics.errors import InputError
from seann.basics.spelling import hint, spelled

Share = Annotated[float, Field(gt=0, le=1)]
ProperShare = Annotated[float, Field(gt=0, lt=1)]


def lower_keys(section: Mapping[Any, Any]) -> dict[str, Any]:
    keys = [str(key).strip().lower() for key in section]
    for key in keys:
        if keys.count(key) > 1:
            raise ValueError(f"the key {key!r} is given twice")
    return dict(zip(keys, section.values(), strict=True))


def _words(annotation: Any) -> list[str]:
    return [annotation] if isinstance(annotation, str) else [w for a in get_args(annotation) for w in _words(a)]


class Section(BaseModel):
    """Keys and fixed words may be in any letter case. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            return given
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        tidy = lower_keys(given)
        for key, value in tidy.items():
            if key not in fields:
                raise ValueError(f"unknown key {key!r}; {hint(key, fields)}")
            if key == "params":
                tidy[key] = value or {}
            elif isinstance(value, str):
                tidy[key] = spelled(value, _words(fields[key].annotation))
        return tidy


def adapt(key: str, annotation: Any, value: Any) -> Any:
    """`value` as the annotated type, with an error that names `key`."""
    try:
        return TypeAdapter(annotation).validate_python(value.tolist() if hasattr(value, "tolist") else value)
    except ValidationError as error:
        raise InputError(f"{key}={value!r}: {error.errors()[-1 if isinstance(value, list) else 0]['msg']}") from None


def validate(schema: type[BaseModel], given: Any) -> Any:
    """Build `schema` from `given`, with errors that name the key."""
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        lines: dict[str, None] = {}
        for fault in error.errors():
            key = ".".join(str(part) for part in fault["loc"] if not re.search(r"^constrained-|\[", str(part)))
            message = fault["msg"].removeprefix("Value error, ")
            if not isinstance(fault["input"], Mapping):
                message += f", not {fault['input']!r}"
            lines[f"{key}: {message}" if key else message] = None
        raise InputError("\n".join(lines)) from None
