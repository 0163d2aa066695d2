"""The keywords that the API's functions share."""

import warnings
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, field_validator
from torch import Tensor

from seann.config.limits import Rows
from seann.config.sections import Cells
from seann.config.tasks import GivenTask, Returns
from seann.features.choice import space_for
from seann.features.values import ValueSpace
from seann.models.predictor import Predictor


class Options(BaseModel):
    task: GivenTask | None
    grid: Cells | None
    separate_channels: bool | None
    columns: list[NonNegativeInt] | None
    seed: Annotated[int, Field(ge=0)]
    rows: Rows | None
    output: str | int | None
    returns: Returns | None

    @field_validator("*", mode="before")
    @classmethod
    def _from_arrays(cls, value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else value

    def predictor(self, model: Any) -> Predictor:
        return Predictor.of(model, self.task, self.rows, self.output, self.returns)

    def features(self, inputs: Tensor, limits: Tensor | None = None) -> ValueSpace:
        return space_for(inputs, self.grid, self.columns, limits, self.separate_channels)


def warn_of_failed(samples: Sequence[Any], consequence: str) -> None:
    if len(samples):
        shown = ", ".join(map(str, samples[:10])) + ", ..." * (len(samples) > 10)
        message = f"the model gives NaN or infinity for {len(samples)} sample(s), which {consequence}: {shown}"
        warnings.warn(message, stacklevel=4)  # past this function, its caller and `full_precision`
