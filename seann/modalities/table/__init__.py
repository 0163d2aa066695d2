"""Tables."""

from typing import Annotated, Literal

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


_HEATMAPS = {
    "ablation": {"class": "FeatureAblation"},
    "shapley": {"class": "ShapleyValueSampling"},
    "lime": {"class": "Lime"},
}
TABLE = Modality(
    __name__,
    sections=(TableData,),
    models=("mlp", "sklearn"),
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
