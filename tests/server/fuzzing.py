"""Loaded by schemathesis. Without real pictures and known names, nearly every request would end at its validation."""

import schemathesis
from hypothesis import strategies as st
from PIL import Image

from tests.server.servers import scene, uri_of

_PICTURES = [*map(uri_of, scene((40, 30))), uri_of(Image.new("RGBA", (1, 1))), uri_of(Image.new("RGB", (200, 2)))]

schemathesis.openapi.format("data-uri", st.sampled_from(_PICTURES))


def _with_known_names(value):
    if isinstance(value, list):
        return list(map(_with_known_names, value))
    if not isinstance(value, dict):
        return value
    known = {"label": "text", "domain": "poster"}
    return {
        key: known[key] if key in known and isinstance(one, str) and one else _with_known_names(one)
        for key, one in value.items()
    }


@schemathesis.hook
def map_body(context, body):
    return _with_known_names(body)
