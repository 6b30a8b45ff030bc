"""The shapes of requests and replies, and a reader that refuses bad bodies with their cause."""

from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..web.bodies import read_text
from .limits import MAX_BATCH_ITEMS, MAX_TEXT_CHARACTERS


class Item(BaseModel):
    model_config = ConfigDict(strict=True)

    lean: str = Field(
        max_length=MAX_TEXT_CHARACTERS,
        description="The whole Lean file",
        examples=["theorem t (n : Nat) : n + 0 = n := rfl"],
    )


class Batch(BaseModel):
    items: list[Item] = Field(max_length=MAX_BATCH_ITEMS)


class Check(BaseModel):
    valid: bool = Field(description="Whether p_valid reaches the threshold. Never a proof.")


class Reply(Check):
    p_valid: float = Field(ge=0, le=1)
    truncated: bool = Field(description="Whether the model skipped the middle of the text")
    error_line: int | None = Field(description="The suspected first failing line, from 1")


class BatchReply(BaseModel):
    results: list[Reply]


class Refusal(BaseModel):
    detail: str


Body = TypeVar("Body", bound=BaseModel)


def documented(shape: type[BaseModel]) -> dict[str, Any]:
    """OpenAPI for a body that `read_body` parses, in FastAPI's stead."""
    schema = shape.model_json_schema()
    if definitions := schema.pop("$defs", None):
        schema["properties"]["items"]["items"] = definitions["Item"]
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


async def read_body(request: Request, shape: type[Body]) -> Body:
    try:
        return shape.model_validate_json(await read_text(request))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        if first["type"] != "json_invalid":
            place = ".".join(map(str, first["loc"])) or "the body"
            raise HTTPException(422, f"{place}: {first['msg']}") from None
        hint = " (a lone surrogate is not text)" if "hex escape" in first["msg"] else ""
        raise HTTPException(400, first["msg"] + hint) from None
