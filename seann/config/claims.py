"""A claim about a method, which a run's paired tests then judge."""

from typing import Annotated, Literal

from pydantic import Field

from seann.config.schema import Section

Names = Annotated[list[str], Field(min_length=1)]


class Claim(Section):
    method: str
    relation: Literal["better", "no_worse"] = Field(alias="is")
    than: Names  # other methods
    metrics: Names  # a built-in one that a run lacks is passed over
