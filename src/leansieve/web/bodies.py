"""Reads a request's body within limits, and names the cause of a refusal."""

import asyncio
from contextlib import AsyncExitStack

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

MAX_BODY_BYTES = 16 * 2**20
BODY_SECONDS = 60
CLIENT_LEFT = 499
_SMALL_BODY_BYTES = 2**18
_STALL_SECONDS = 10

_large_bodies = asyncio.Semaphore(4)
"""Others wait unread, so that unfinished bodies cannot fill the memory."""


async def read_text(request: Request) -> str:
    """Whatever the content type: `curl -d` calls JSON a form."""
    too_large = HTTPException(413, f"the body is over {MAX_BODY_BYTES} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS), AsyncExitStack() as room:
            chunks, seconds = request.stream(), None
            while chunk := await asyncio.wait_for(anext(chunks, b""), seconds):
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
                if len(body) > _SMALL_BODY_BYTES and not seconds:
                    await room.enter_async_context(_large_bodies)
                    seconds = _STALL_SECONDS
        return body.decode("utf-8-sig")
    except ClientDisconnect:
        raise HTTPException(CLIENT_LEFT, "the client left") from None
    except TimeoutError:
        raise HTTPException(408, f"the body stalled, or took over {BODY_SECONDS} s") from None
    except UnicodeDecodeError as error:
        raise HTTPException(400, f"the body is not UTF-8, at byte {error.start}") from None
