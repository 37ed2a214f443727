"""Where OpenAI-compatible servers differ: their addresses, how they take a key, and how they report an error."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import httpx

from layoutloop.errors import UserError
from layoutloop.params.evaluator import Endpoint

_ROUTE = "/chat/completions"
_PASSING = (408, 409, 425, 429)
_REFUSED = (400, 413, 422)
_LONGEST_MESSAGE = 400
# A word that has this many characters of the key in a row is hidden.
_PIECE_OF_A_KEY = 8
_MASKED_KEY = r"\*{3}"
_HIDDEN = "[key]"


def address_of(endpoint: Endpoint) -> str:
    """Azure's portal gives the address with its route already."""
    base, mark, query = endpoint.url.partition("?")
    return f"{base.rstrip('/').removesuffix(_ROUTE)}{_ROUTE}{mark}{query}"


def key_of(endpoint: Endpoint) -> str | None:
    if endpoint.key_variable is None:
        return None
    key = os.environ.get(endpoint.key_variable, "").strip()
    if not key or not key.isascii() or not key.isprintable():
        raise UserError(
            f"{endpoint.model} needs a key; put it, and nothing else, in the variable {endpoint.key_variable}"
        )
    return key


def headers_for(endpoint: Endpoint) -> dict[str, str]:
    """Azure's versioned addresses take a key in a header of their own, and some gateways refuse to get both."""
    if (key := key_of(endpoint)) is None:
        return {}
    return {"api-key": key} if "?api-version=" in endpoint.url else {"Authorization": f"Bearer {key}"}


def _printable(text: object, key: str | None) -> str:
    """One short line. Servers repeat a wrong key whole, in part, or with stars for its middle."""
    line = "".join(sign if sign.isprintable() else " " for sign in str(text))
    signs = [_MASKED_KEY]
    if key and len(key) < _PIECE_OF_A_KEY:
        signs.append(rf"(?<!\w){re.escape(key)}(?!\w)")
    elif key:
        line = line.replace(key, _HIDDEN)
        signs += [re.escape(key[start : start + _PIECE_OF_A_KEY]) for start in range(len(key) - _PIECE_OF_A_KEY + 1)]
    secret = re.compile("|".join(signs))
    line = " ".join(_HIDDEN if secret.search(word) else word for word in line.split()[:_LONGEST_MESSAGE])
    return line if len(line) <= _LONGEST_MESSAGE else f"{line[:_LONGEST_MESSAGE]}..."


def _error_in(response: httpx.Response) -> dict[str, Any]:
    """OpenAI, Azure and DeepSeek nest it under `error`. Ollama's is a string, Gemini's a list, FastAPI's a `detail`."""
    with suppress(ValueError):
        body = response.json()
        body = body[0] if isinstance(body, list) and body else body
        error = (body.get("error") or body.get("detail") or body) if isinstance(body, dict) else body
        return error if isinstance(error, dict) else {"message": error}
    return {"message": response.text} if response.headers.get("Content-Type", "").startswith("text/plain") else {}


@dataclass(frozen=True)
class ServerError:
    """What a server said instead of a reply. It holds no key, so it may be shown and stored."""

    status: int
    code: str
    kind: str
    message: str

    @classmethod
    def of(cls, response: httpx.Response, endpoint: Endpoint) -> Self:
        error, key = _error_in(response), key_of(endpoint)
        return cls(
            response.status_code, *(_printable(error.get(one) or "", key) for one in ("code", "type", "message"))
        )

    @property
    def name(self) -> str:
        """Without the message, which may differ from call to call."""
        name = f"the status {self.status} {httpx.codes.get_reason_phrase(self.status)}".rstrip()
        return f"{name} ({code})" if (code := self.code or self.kind) else name

    def __str__(self) -> str:
        return f'{self.name}: "{self.message}"' if self.message else self.name

    @property
    def is_lack_of_credit(self) -> bool:
        return self.status == httpx.codes.PAYMENT_REQUIRED or "insufficient_quota" in (self.code, self.kind)

    @property
    def may_pass(self) -> bool:
        return not self.is_lack_of_credit and (self.status in _PASSING or httpx.codes.is_server_error(self.status))

    @property
    def is_refusal(self) -> bool:
        """Of this request, so that another may yet be taken."""
        return not self.is_lack_of_credit and self.status in _REFUSED

    @property
    def wants_max_completion_tokens(self) -> bool:
        """OpenAI's reasoning models do. Older Azure versions refuse that name, and some servers ignore it."""
        return self.is_refusal and bool(re.search("use .?max_completion_tokens", self.message, re.IGNORECASE))

    @property
    def is_out_of_tokens(self) -> bool:
        """Some reasoning models say so with an error, and not with a reply that is cut off."""
        return self.is_refusal and "model output limit was reached" in self.message

    def cure(self, endpoint: Endpoint) -> str:
        if self.is_lack_of_credit:
            return "the account has no credit left, so add some or raise its spending limit"
        if self.status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            if endpoint.key_variable is None:
                return "set its key_variable to the name of a variable that holds its key"
            return f"check the key in the variable {endpoint.key_variable}"
        return "check its model and max_tokens" if self.is_refusal else "check its url and model"
