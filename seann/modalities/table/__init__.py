"""Tables."""

from typing import Annotated, Any, Literal

from pydantic import Field

from seann.config.heatmaps import ensembles_of
from seann.config.schema import ProperShare
from seann.config.sections import ColumnNames, SheetData
from seann.modalities.modality import Modality


class TableData(SheetData):
    kind: Literal["table"]
    path: str
    target_col: ColumnNames
    cols_to_delete: list[str] = []
    datetime_cols: list[str] = []
    categorical_cols: list[str] = []
    numeric_cols: list[str] = []
    date_format: str | None = None
    last_year: Annotated[int, Field(ge=1800, le=2200)] | None = None
    test_share: ProperShare = 0.2
    encode: bool | None = None
    background: Annotated[int, Field(ge=1, le=100)] = 16

    def suit(self, model: Any) -> None:
        """Weights that come from elsewhere know nothing of our encoding."""
        if self.encode is None:
            self.encode = model.train == "all" and not getattr(model, "weights", None)


_HEATMAPS = {
    "ablation": {"class": "FeatureAblation"},
    "shapley": {"class": "Shapley"},
    "lime": {"class": "Lime"},
}
TABLE = Modality(
    __name__,
    sections=(TableData,),
    models=("mlp", "sklearn", "fitted"),
    has_places=False,
    defaults={
        "model": {"kind": "mlp"},
        "explainers": {**_HEATMAPS, "random": {"class": "Random"}},
        "ensembles": ensembles_of(_HEATMAPS),
        "metrics": [
            "deletion",
            "insertion",
            "comprehensiveness",
            "sufficiency",
            "faithfulness_correlation",
            "sparseness",
        ],
    },
)
