"""What both servers do around a request: ask for the key, and notice a client that leaves."""

import asyncio
import secrets
from collections.abc import Awaitable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from .bodies import CLIENT_LEFT

Result = TypeVar("Result")


def key_check(key: str) -> Any:
    bearer = Depends(HTTPBearer(auto_error=False))

    async def check(given: Annotated[HTTPAuthorizationCredentials | None, bearer]) -> None:
        if not given or not secrets.compare_digest(given.credentials.encode(), key.encode()):
            raise HTTPException(401, "send the bearer key", {"WWW-Authenticate": "Bearer"})

    return Depends(check)


async def unless_client_leaves(request: Request, answer: Awaitable[Result]) -> Result:
    work = asyncio.ensure_future(answer)
    # Once the body is read, the only message left to receive is the disconnect.
    left = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((work, left), return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise HTTPException(CLIENT_LEFT, "the client left")
        return work.result()
    finally:
        work.cancel()
        left.cancel()
