"""One request through the `openai` library, which retries it, and what a failure means to the user."""

import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai

from layoutloop.errors import UserError
from layoutloop.params.evaluator import CallParams, Endpoint
from layoutloop.reasoning.replies import Refusal, ServerBusy

_ROUTE = "/chat/completions"
_NO_QUOTA = "insufficient_quota"
_PASSING, _REFUSED = (408, 409, 429), (400, 413, 422)
_LONGEST_MESSAGE = 400
# A word that has this many characters of the key in a row is hidden.
_PIECE_OF_A_KEY = 8
_MASKED_KEY = r"\*{3}"
_HIDDEN = "[key]"


def _key_of(endpoint: Endpoint) -> str | None:
    if endpoint.key_variable is None:
        return None
    key = os.environ.get(endpoint.key_variable, "").strip()
    if not key or not key.isascii() or not key.isprintable():
        raise UserError(
            f"{endpoint.model} needs a key; put it, and nothing else, in the variable {endpoint.key_variable}"
        )
    return key


def _never_retry_without_credit(response: httpx2.Response) -> None:
    if response.is_error and _NO_QUOTA.encode() in response.read():
        response.headers["x-should-retry"] = "false"


class Service:
    """`take_turn` is called before each try."""

    def __init__(self, endpoint: Endpoint, params: CallParams, take_turn: Callable[[], None]) -> None:
        self._endpoint, self._key = endpoint, _key_of(endpoint)
        base, _, query = endpoint.url.partition("?")
        hooks: Any = {"request": [lambda _: take_turn()], "response": [_never_retry_without_credit]}
        self._client = openai.OpenAI(
            api_key="unused",
            base_url=base.rstrip("/").removesuffix(_ROUTE),  # Azure's portal gives the address with its route
            default_query=dict(parse_qsl(query)),
            timeout=params.timeout,
            max_retries=params.retries,
            http_client=openai.DefaultHttpxClient(event_hooks=hooks, follow_redirects=False),
        )
        # The library would describe this machine to every server, and pass on what OPENAI_* variables hold.
        self._headers: dict[str, Any] = dict.fromkeys([*self._client.default_headers, "Authorization"], openai.omit)
        self._headers["Content-Type"] = "application/json"
        if self._key:  # Azure's versioned addresses have a header of their own, and some gateways refuse to get both
            self._headers |= {"api-key": self._key} if query else {"Authorization": f"Bearer {self._key}"}

    def post(self, body: dict[str, Any]) -> httpx2.Response:
        name = f"{self._endpoint.model} at {self._endpoint.url}"
        try:
            return self._client.post(_ROUTE, cast_to=httpx2.Response, body=body, options={"headers": self._headers})
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise UserError(f"{name} gave no connection; check its url, and that the server is running") from None
            is_late = isinstance(error, openai.APITimeoutError)
            raise ServerBusy(name, "no answer within calls.timeout" if is_late else "a broken connection") from None
        except openai.APIStatusError as error:
            raise self._failure(name, error) from None

    def _failure(self, name: str, error: openai.APIStatusError) -> Exception:
        status, message, variable = error.status_code, self.message_in(error.response), self._endpoint.key_variable
        kind = f"the status {status} {httpx2.codes.get_reason_phrase(status)}".rstrip()
        kind += f" ({self._printable(code)})" if (code := error.code or error.type) else ""
        said = f'{kind}: "{message}"' if message else kind
        if status == httpx2.codes.PAYMENT_REQUIRED or _NO_QUOTA in (error.code, error.type):
            cure = "the account has no credit left, so add some or raise its spending limit"
        elif status in _PASSING or isinstance(error, openai.InternalServerError):
            return ServerBusy(name, said)
        elif status in _REFUSED:
            return Refusal(kind, message)
        elif not isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
            cure = "check its url and model"
        elif variable:
            cure = f"check the key in the variable {variable}"
        else:
            cure = "set its key_variable to the name of a variable that holds its key"
        return UserError(f"{name} gave {said}; {cure}")

    def message_in(self, response: httpx2.Response) -> str:
        """OpenAI and Azure nest it under `error`. Ollama's is a string, Gemini's a list, and FastAPI's a `detail`."""
        try:
            said = response.json()
        except ValueError:
            said = response.text if response.headers.get("Content-Type", "").startswith("text/plain") else ""
        while said and isinstance(said, list | dict):
            said = said[0] if isinstance(said, list) else said.get("error") or said.get("message") or said.get("detail")
        return self._printable(said or "")

    def _printable(self, text: object) -> str:
        """One short line. Servers repeat a wrong key whole, in part, or with stars for its middle."""
        line, key = "".join(sign if sign.isprintable() else " " for sign in str(text)), self._key
        signs = [_MASKED_KEY]
        if key and len(key) < _PIECE_OF_A_KEY:
            signs.append(rf"(?<!\w){re.escape(key)}(?!\w)")
        elif key:
            line = line.replace(key, _HIDDEN)
            signs += [re.escape(key[at : at + _PIECE_OF_A_KEY]) for at in range(len(key) - _PIECE_OF_A_KEY + 1)]
        secret = re.compile("|".join(signs))
        line = " ".join(_HIDDEN if secret.search(word) else word for word in line.split()[:_LONGEST_MESSAGE])
        return line if len(line) <= _LONGEST_MESSAGE else f"{line[:_LONGEST_MESSAGE]}..."
