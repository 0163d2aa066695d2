"""An array's features: the cells of a grid, as a picture's are."""

from seann.modalities.image.features import features_of

__all__ = ["features_of"]
