"""The kinds of data. Each is a folder with its keys and defaults, a reader, its features and its drawing."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from seann.config.sections import DataSection
from seann.modalities import array, image, table, text
from seann.modalities.modality import Modality

MODALITIES = (image.IMAGE, table.TABLE, array.ARRAY, text.TEXT)

if TYPE_CHECKING:
    Data = DataSection
else:  # a config's `data`, of any modality
    _SECTIONS = [section for modality in MODALITIES for section in modality.sections]
    Data = Annotated[reduce(or_, _SECTIONS), Field(discriminator="kind")]


def modality_of(kind: str) -> Modality:
    """By a config's `data.kind`. An unknown kind gets the first, so that the config's check can name the fault."""
    return next((modality for modality in MODALITIES if kind in modality.kinds), MODALITIES[0])
