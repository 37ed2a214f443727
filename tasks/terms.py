"""Which sources' layouts may be sent to a teacher or a judge that someone else runs."""

from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import urlsplit

from layoutloop.errors import UserError
from layoutloop.labeling.entries import IMPORT_PREFIX
from layoutloop.layout.samples import Label
from layoutloop.params.data import LicencesParams, SourcesParams
from layoutloop.params.evaluator import Endpoint
from layoutloop.store import paths

# The formats of public data sets whose terms limit passing them on, or grant nothing.
_RESTRICTED = ("uni-layout", "pku", "cgl", "cgl-v2", "ralf", "layoutdit", "parquet")


def _is_hosted(endpoint: Endpoint) -> bool:
    """One on this machine that needs a key may be a gateway to another."""
    return bool(endpoint.key_variable) or urlsplit(endpoint.url).hostname not in ("localhost", "127.0.0.1", "::1")


def may_be_sent(endpoints: Iterable[Endpoint | None], params: Path = paths.PARAMS) -> Callable[[Label], bool]:
    """Terms in a user's own words cannot be read here, so a source that has any must say what they allow."""
    if not (hosted := next((one for one in endpoints if one and _is_hosted(one)), None)):
        return lambda _: True
    sources, stated = SourcesParams.load(params).sources, LicencesParams.load(params).licences
    for name, source in sources.items():
        if source.send_to_hosted_models is None and (name in stated or source.format in _RESTRICTED):
            raise UserError(
                f"{params}: the terms of the source {name} may forbid sending its layouts, copy and pictures to "
                f"{hosted.url}; set sources.{name}.send_to_hosted_models to true if they allow it, or else to false"
            )

    def allows(label: Label) -> bool:
        if label.source in sources:
            return sources[label.source].send_to_hosted_models is not False
        # Labels outlive their source, and then nothing says what its terms allow.
        return label.source.startswith(IMPORT_PREFIX) or (label.origin == "synthetic" and label.source not in stated)

    return allows
