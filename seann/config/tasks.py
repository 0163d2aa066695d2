"""What a model predicts, and in which form."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

# Classes exclude each other, labels don't, and a regression has one or several numbers.
Task = Literal["classification", "multilabel", "regression"]
Returns = Literal["logits", "probabilities", "log_probabilities"]


def _respelled(task: object) -> object:
    return task.lower().replace("-", "").replace("_", "") if isinstance(task, str) else task


GivenTask = Annotated[Task, BeforeValidator(_respelled)]
