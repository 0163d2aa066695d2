"""What the audit of a model has found, and what follows from it."""

from pydantic import BaseModel

_FEWEST_TESTED = 8  # held-out samples, below which nothing is called a shortcut
_CARRIED, _CARRIED_BY_A_COLUMN, _LOST = 0.5, 0.9, 0.5


class Copied(BaseModel):
    """The shares of other classes' samples that the model takes for this class."""

    samples: int
    with_region: float  # copied in from the class's own samples
    with_control: float  # the same shape from a random place


class Finding(BaseModel, ser_json_inf_nan="constants"):
    """One region. Its figures are accuracies or, for a regression, mean absolute errors."""

    output: int | None  # the class whose maps share it, or None for all samples
    names: list[str]
    places: list[int]  # of those features, where all samples have the same
    shared_by: float
    samples: int  # held out, of that class, and with any of the features
    whole: float
    removed: float
    control: float  # without the same shape at a random place
    copied: Copied | None

    @property
    def can_tell(self) -> bool:
        """Whether it is of one class, and was tested on enough samples."""
        tested = min(self.samples, self.copied.samples) if self.copied else self.samples
        return self.output is not None and tested >= _FEWEST_TESTED

    def is_shortcut(self, has_places: bool) -> bool:
        """Whether the region decides the class by itself. One good column often nearly does, so it takes more."""
        if not self.can_tell:
            return False
        if self.copied is None:
            return self.shared_by >= 0.5 and self.control - self.removed >= _LOST
        if has_places:
            return self.copied.with_region - self.copied.with_control >= _CARRIED
        return self.copied.with_region >= _CARRIED_BY_A_COLUMN > 2 * self.copied.with_control


class Audit(BaseModel, ser_json_inf_nan="constants"):
    method: str  # whose maps it goes by
    findings: list[Finding]
