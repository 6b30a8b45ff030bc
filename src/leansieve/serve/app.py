"""The routes."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ..model.scorer import Prediction, Scorer
from ..web.bodies import MAX_BODY_BYTES
from ..web.guards import key_check, unless_client_leaves
from . import limits
from .batching import Batcher, Unavailable
from .bodies import Batch, BatchReply, Check, Item, Refusal, Reply, documented, read_body
from .metrics import Metrics

_PAGE = Path(__file__).with_name("playground.html")
_PAGE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:"
)
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": meaning}
    for status, meaning in {
        400: "Not UTF-8, or not JSON",
        401: "The bearer key is missing or wrong",
        408: "The body came too slowly",
        413: "The body is too large",
        422: "A field is missing, of the wrong type or too long",
        503: "Busy: try again after `Retry-After` seconds",
    }.items()
}


def create_app(
    scorer: Scorer,
    card: dict[str, Any],
    key: str | None = None,
    queue_depth: int = limits.DEFAULT_QUEUE_DEPTH,
) -> FastAPI:
    metrics = Metrics()
    batcher = Batcher(scorer, queue_depth, metrics)
    page = _PAGE.read_text(encoding="utf-8")
    batch_items = min(limits.MAX_BATCH_ITEMS, queue_depth)
    info = card | {
        "scoring": scorer.config.described(),
        "precision": scorer.precision,
        "threshold": scorer.config.calibration.threshold,
        "max_tokens": scorer.config.encoding.max_tokens,
        "strips_header": scorer.config.encoding.strip_header,
        "strips_comments": scorer.config.encoding.strip_comments or scorer.config.encoding.compact,
        "limits": {
            "body_bytes": MAX_BODY_BYTES,
            "text_characters": limits.MAX_TEXT_CHARACTERS,
            "batch_items": batch_items,
            "queue_depth": queue_depth,
        },
    }

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.work())
        yield
        worker.cancel()

    async def answer(request: Request, shape: type[Item] | type[Batch]) -> list[Reply]:
        started, status = time.monotonic(), 200
        try:
            body = await read_body(request, shape)
            items = body.items if isinstance(body, Batch) else [Item.model_validate(body)]
            if len(items) > batch_items:
                raise HTTPException(422, f"items: at most {batch_items} fit in the queue")
            found = await _predicted(request, batcher, [item.lean for item in items])
            metrics.seconds.observe(time.monotonic() - started)
            return [Reply.model_validate(prediction, from_attributes=True) for prediction in found]
        except HTTPException as refusal:
            status = refusal.status_code
            raise
        finally:
            metrics.requests.labels(status).inc()

    app = FastAPI(
        title="leansieve",
        summary="Predicts whether Lean 4 will accept a file. A prediction is never a proof.",
        version=str(card.get("leansieve", "unknown")),
        lifespan=lifespan,
        redoc_url=None,
    )
    guarded = APIRouter(dependencies=[key_check(key)] if key else [])

    @guarded.post("/", openapi_extra=documented(Item), responses=_REFUSALS)
    @guarded.post("/predict", openapi_extra=documented(Item), responses=_REFUSALS)
    async def predict(request: Request) -> Reply:
        return (await answer(request, Item))[0]

    @guarded.post("/check", openapi_extra=documented(Item), responses=_REFUSALS)
    async def check(request: Request) -> Check:
        return Check(valid=(await answer(request, Item))[0].valid)

    @guarded.post("/predict/batch", openapi_extra=documented(Batch), responses=_REFUSALS)
    async def predict_batch(request: Request) -> BatchReply:
        """Results come in the order of the items. Attempts on one theorem are faster together."""
        return BatchReply(results=await answer(request, Batch))

    @guarded.get("/info")
    async def model_card() -> dict[str, Any]:
        return info

    @guarded.get("/metrics", response_class=Response)
    async def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/", response_class=HTMLResponse)
    async def playground() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    app.include_router(guarded)
    return app


async def _predicted(request: Request, batcher: Batcher, texts: list[str]) -> list[Prediction]:
    try:
        return await unless_client_leaves(request, batcher.predict(texts))
    except Unavailable as busy:
        raise HTTPException(503, str(busy), {"Retry-After": str(batcher.retry_after())}) from None
