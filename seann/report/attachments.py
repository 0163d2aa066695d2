"""Files inside the page, while there is room for them."""

import base64
import mimetypes
from dataclasses import dataclass
from io import BytesIO
from typing import NamedTuple
from urllib.parse import quote

from PIL import Image

from seann.modalities.overlays import data_url


class Picture(NamedTuple):
    source: str
    width: int  # to show it at
    height: int


@dataclass
class Attachments:
    """A file that doesn't fit is linked to where it lies, beside the page."""

    budget: int

    def _placed(self, source: str, path: str) -> str:
        if len(source) > self.budget:
            return quote(path)
        self.budget -= len(source)
        return source

    def link(self, path: str, content: bytes) -> str:
        kind = mimetypes.guess_type(path)[0] or "text/plain"
        return self._placed(f"data:{kind};base64,{base64.b64encode(content).decode()}", path)

    def picture(self, path: str, content: bytes) -> Picture:
        with Image.open(BytesIO(content)) as picture:
            width, height = (round(side * 100 / picture.info["dpi"][0]) for side in picture.size)
            picture.thumbnail((2000, 6000))
            source = data_url(picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE), "png")
        return Picture(self._placed(source, path), width, height)
