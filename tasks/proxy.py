"""A loopback server through which a trial's own processes call the model.

A response is passed on only once it is whole and recorded, so that a retry is never half seen.
"""

import asyncio
import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nightcheck.tasks.halt import HaltedError
from nightcheck.tasks.model.reply import Reply
from nightcheck.tasks.model.request import Request, prefix_hash
from nightcheck.tasks.stage import EndedError, Stage

_PASSED_UP = ("anthropic-version", "anthropic-beta")
_PASSED_DOWN = ("content-type", "request-id")
# The gateway has done all the retrying that is any use.
_NO_RETRY = {"x-should-retry": "false"}


class Proxy:
    def __init__(self) -> None:
        self._stages: dict[str, Stage] = {}
        app = Starlette(
            routes=[
                Route("/{token}/v1/messages", self._message, methods=["POST"]),
                Route("/{token}/v1/messages/count_tokens", self._count, methods=["POST"]),
            ],
            exception_handlers=dict.fromkeys(
                (HTTPException, EndedError, HaltedError, ClientDisconnect), _refusal
            ),
        )
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                log_config=None,
                log_level="critical",
                lifespan="off",
                ws="none",
                timeout_keep_alive=3600,
                timeout_graceful_shutdown=1,
            )
        )
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._serving = asyncio.create_task(self._server.serve([self._listener]))

    @contextmanager
    def serving(self, stage: Stage) -> Iterator[None]:
        stage.url = f"{self._url}/{stage.token}"
        self._stages[stage.token] = stage
        try:
            yield
        finally:
            del self._stages[stage.token]

    async def close(self) -> None:
        self._server.should_exit = True
        await self._serving
        self._listener.close()

    async def _message(self, http: HttpRequest) -> Response:
        stage, request = self._stage(http), await _model_request(http)
        return _response(await stage.relay(request))

    async def _count(self, http: HttpRequest) -> Response:
        stage, request = self._stage(http), await _model_request(http)
        return _response(await stage.gateway.send_free(request))

    def _stage(self, http: HttpRequest) -> Stage:
        if stage := self._stages.get(http.path_params["token"]):
            stage.refuse_if_over()
            return stage
        raise HTTPException(410, "The trial is over.")


async def json_object(http: HttpRequest) -> dict[str, Any]:
    try:
        fields = json.loads(await http.body() or "{}")
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise HTTPException(400, "The body must be a JSON object.")
    return fields


async def _model_request(http: HttpRequest) -> Request:
    fields = await json_object(http)
    path = http.url.path.removeprefix(f"/{http.path_params['token']}")
    return Request(
        model=str(fields.get("model")),
        body=await http.body(),
        prefix_hash=prefix_hash(fields),
        path=f"{path}?{http.url.query}" if http.url.query else path,
        headers={name: http.headers[name] for name in _PASSED_UP if name in http.headers},
    )


def _response(reply: Reply) -> Response:
    if reply.error and (reply.status or 0) < 400:
        raise HTTPException(502, reply.error)
    headers = {name: reply.headers[name] for name in _PASSED_DOWN if name in reply.headers}
    return Response(reply.body, reply.status or 502, headers | _NO_RETRY)


def _refusal(_: HttpRequest, error: Exception) -> Response:
    refusal = error if isinstance(error, HTTPException) else HTTPException(410, str(error))
    body = {"type": "error", "error": {"type": "api_error", "message": refusal.detail}}
    return JSONResponse(body, refusal.status_code, _NO_RETRY)
