"""The keywords that the API's functions share."""

import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, field_validator

from seann.basics.errors import InputError
from seann.basics.spelling import hint
from seann.config.limits import Rows
from seann.config.schema import validate
from seann.config.sections import Cells
from seann.config.tasks import GivenTask, Returns
from seann.modalities.case import Request
from seann.modalities.text import Unit
from seann.models.libraries import described


class Options(BaseModel):
    task: GivenTask | None = None
    grid: Cells | None = None
    separate_channels: bool | None = None
    columns: list[NonNegativeInt] | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    rows: Rows | None = None
    output: str | int | None = None
    returns: Returns | None = None
    preprocess: Callable[..., Any] | None = None
    unit: Unit = "auto"
    mask: bool | str = False
    truncate: bool = False

    @field_validator("*", mode="before")
    @classmethod
    def _from_arrays(cls, value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else value


def request_for(model: Any, background: Any = None, ids: Sequence[Any] | None = None, **given: Any) -> Request:
    for key in given.keys() - Options.model_fields.keys():
        raise InputError(f"unknown keyword {key!r}; {hint(key, Options.model_fields)}")
    options = validate(Options, given)
    return Request(described(model), background=background, ids=ids, **dict(options))


def warn_of_failed(samples: Sequence[Any], consequence: str) -> None:
    if len(samples):
        shown = ", ".join(map(str, samples[:10])) + ", ..." * (len(samples) > 10)
        message = f"the model gives NaN or infinity for {len(samples)} sample(s), which {consequence}: {shown}"
        warnings.warn(message, stacklevel=4)  # past this function, its caller and `full_precision`
