"""The routes."""

import logging
from pathlib import Path
from typing import Annotated, Any

import msgspec
import pyarrow as pa
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

import embedder
from embedder.errors import InputError, ModelError, UnknownProductError, listed, quoted
from jobs.service import messages
from jobs.service.access import guard
from jobs.service.messages import Contents, Embedding, Health, ManySearches, Neighbour, OneSearch, Refusal, Vector
from jobs.service.watching import Watcher

log = logging.getLogger("embedder.service")

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_DESCRIPTION = (
    f"Nearest products and product vectors. A request holds at most {messages.MOST_BODY_BYTES // 2**20} MiB and "
    f"{messages.MOST_QUERIES} queries of {messages.MOST_CHARACTERS:,} characters. "
    f"k is at most {messages.MOST_NEIGHBOURS}."
)
_REFUSALS: dict[int | str, dict[str, Any]] = {"4XX": {"model": Refusal, "description": "The cause, and the mend"}}


def create_app(watcher: Watcher, token: str | None) -> FastAPI:
    # FastAPI's own OpenAPI page loads its scripts from other hosts.
    app = FastAPIOffline(
        title="shelfvec",
        version=embedder.__version__,
        description=_DESCRIPTION,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        max_body_size=messages.MOST_BODY_BYTES,
    )
    model, guarded = (
        watcher.model,
        APIRouter(dependencies=[Depends(guard(token)), Depends(_refuse_unused_parameters)], responses=_REFUSALS),
    )

    def search(request: OneSearch | ManySearches) -> Response:
        if (request.id is None) == (request.text is None):
            raise InputError("Give either id or text.")
        return _rows(pa.concat_tables(model.iter_similar(**dict(request))))

    @guarded.get("/similar", response_model=list[Neighbour])
    def similar(request: Annotated[OneSearch, Query()]) -> Response:
        """The nearest products to one id or text."""
        return search(request)

    @guarded.post("/similar", response_model=list[Neighbour])
    def similar_to_many(request: ManySearches) -> Response:
        """The nearest products to each of several ids or texts, by query and then by rank."""
        return search(request)

    @guarded.post("/embed", response_model=list[Vector])
    def embed(request: Embedding) -> Response:
        """A vector of unit length for each text, in order."""
        if not all(text.strip() for text in request.text):
            raise InputError("A text is empty. Give a product's title, or a few words of one.")
        return _rows(model.embed_table(request.text, request.space, group=request.group, language=request.language))

    @guarded.get("/info")
    def info() -> Contents:
        """What can be searched and filtered."""
        facts = model.info()
        return Contents(products=facts["products"], spaces=list(facts["spaces"]), columns=facts["catalog_columns"])

    @app.get("/health")
    async def health() -> Health:
        """Needs no token, and says nothing about the catalog."""
        return Health(status="stale" if watcher.trouble else "ok", revision=model.revision)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    app.include_router(guarded)
    app.mount("/page", StaticFiles(directory=_PAGE))
    for kind in (InputError, ModelError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse_unused_parameters(request: Request) -> None:
    """FastAPI would drop them in silence, and a dropped filter is a wrong answer."""
    parameters = request.query_params
    if request.method == "POST" and parameters:
        raise HTTPException(422, f"A POST takes {listed(parameters, 3)} in its body, not in the address.")
    if repeated := [name for name in parameters if len(parameters.getlist(name)) > 1 and name not in ("where", "show")]:
        raise HTTPException(422, f"Give {listed(repeated, 3)} once. For several queries, use POST.")


def _rows(table: pa.Table) -> Response:
    return Response(msgspec.json.encode(table.to_pylist()), media_type="application/json")


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer would send the whole input back.
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][1:])) if first["type"] != "json_invalid" else ""
        status, message = (
            422,
            f"{quoted(where) if where else 'The body must be an object, sent as application/json'}: {first['msg']}.",
        )
    elif isinstance(error, ModelError):
        log.warning(str(error))
        status, message = 503, "The model cannot be read. The service's log has the cause."
    else:
        status, message = 404 if isinstance(error, UnknownProductError) else 400, str(error)
    return JSONResponse({"detail": message}, status)
