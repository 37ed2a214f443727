from collections.abc import Iterator

import numpy as np

from layoutloop.datasets.synthetic.adverts import draw_advert
from layoutloop.datasets.synthetic.documents import draw_document
from layoutloop.datasets.synthetic.posters import draw_poster, draw_product_poster
from layoutloop.layout.records import DOCUMENT, POSTER
from layoutloop.layout.samples import Ingested
from layoutloop.params.data import SyntheticSource

DOMAINS = {"posters": POSTER, "products": POSTER, "adverts": POSTER, "documents": DOCUMENT}
_DRAWERS = {"posters": draw_poster, "products": draw_product_poster, "adverts": draw_advert, "documents": draw_document}


def synthesise(name: str, source: SyntheticSource) -> Iterator[Ingested]:
    """Each sample has a seed of its own, so a larger `count` keeps the earlier samples."""
    for index in range(source.count):
        layout = _DRAWERS[source.kind](np.random.default_rng([source.seed, index]))
        yield Ingested(f"{name}/{index}", name, "synthetic", None, layout)
