"""The dashboard and the API's reference. Neither loads anything from another host."""

import asyncio
import mimetypes
from functools import partial
from importlib.resources import files

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from pocketron.api.replies import Json

_OWN_FILES_ONLY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
# Trusted types make the browser refuse any string as markup.
_DASHBOARD_POLICY = f"{_OWN_FILES_ONLY}; require-trusted-types-for 'script'"
_REFERENCE_POLICY = f"{_OWN_FILES_ONLY}; img-src 'self' data:; style-src 'self' 'unsafe-inline'"
# Revalidating is not enough: it goes by a file's size and date, which two releases may share.
_NEVER_CACHED = {"Cache-Control": "no-store"}


class _FreshFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_NEVER_CACHED)
        return response


async def _page(name: str, policy: str, _: Request) -> Response:
    content = (files("pocketron.api") / "dashboard" / name).read_bytes()
    return HTMLResponse(content, headers={"Content-Security-Policy": policy, **_NEVER_CACHED})


def add_pages(app: FastAPI) -> None:
    one_at_a_time = asyncio.Lock()

    async def openapi(request: Request) -> Response:
        async with one_at_a_time:  # the first call makes the schema, and the others reuse it
            return Json(await asyncio.to_thread(app.openapi))

    # Windows may call scripts plain text, and browsers refuse to run such a module.
    mimetypes.add_type("text/javascript", ".js")
    app.add_route("/", partial(_page, "index.html", _DASHBOARD_POLICY))
    app.add_route("/docs", partial(_page, "reference.html", _REFERENCE_POLICY))
    app.add_route("/openapi.json", openapi)
    app.mount("/static", _FreshFiles(packages=[("pocketron.api", "dashboard")]))
    app.mount("/swagger", _FreshFiles(packages=[("fastapi_swagger", "resources")]))
