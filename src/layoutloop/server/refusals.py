"""The one shape of every 4xx answer."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import BaseModel, Field, ValidationError
from starlette.responses import Response

from layoutloop.errors import UserError, explain

_LONGEST_DETAIL = 1000


class Problem(BaseModel):
    detail: str = Field(description="The cause, and the cure.")
    field: str | None = Field(description="The dotted key of the field at fault, as in `brief.canvas.image`.")


class Refusal(Exception):
    def __init__(
        self, status: int, detail: str, field: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, detail, field, headers)  # all of them, to come back from a worker
        self.status, self.detail, self.field, self.headers = status, detail, field, headers

    @classmethod
    def of_field(cls, field: str, cause: object) -> "Refusal":
        return cls(422, f"{field}: {cause}", field)

    @classmethod
    def of_findings(cls, error: ValidationError, prefix: tuple[str, ...] = ()) -> "Refusal":
        field = ".".join(map(str, (*prefix, *error.errors()[0]["loc"])))
        return cls(422, explain(error, prefix), field[:_LONGEST_DETAIL] or "body")

    def response(self) -> Response:
        # In ASCII, since a mistyped key may hold half a surrogate pair.
        content = json.dumps({"detail": self.detail[:_LONGEST_DETAIL], "field": self.field})
        return Response(content, self.status, self.headers, "application/json")


@contextmanager
def blaming(field: str, record_id: str | None = None) -> Iterator[None]:
    """Turns the library's errors into refusals of that field. They may start with the record's id."""
    try:
        yield
    except ValidationError as error:
        raise Refusal.of_findings(error, (field,)) from error
    except UserError as error:
        raise Refusal.of_field(field, str(error).removeprefix(f"{record_id}: ")) from error
