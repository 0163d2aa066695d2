"""Cut the subset in this folder from the whole of Fashion-MNIST: python cut.py FOLDER_OF_IDX_FILES."""

import gzip
import sys
from pathlib import Path

import numpy as np

from seann.modalities.image import fashion

files = fashion.files(sys.argv[1])
for pair, count in ((files[:2], 1100), (files[2:], 100)):
    images, labels = map(fashion.read_idx, pair)
    chosen = np.sort(np.concatenate([np.flatnonzero(labels == label)[:count] for label in range(10)]))
    for source, array in zip(pair, (images[chosen], labels[chosen]), strict=True):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        Path(__file__).with_name(f"{source.stem}.gz").write_bytes(gzip.compress(header + array.tobytes(), mtime=0))
