"""The dashboard and the API's reference. Neither loads anything from another host."""

from importlib.resources import files

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles

_DASHBOARD_POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
)


async def _dashboard(request: Request) -> Response:
    page = (files("pocketron.api") / "dashboard" / "index.html").read_bytes()
    headers = {"Content-Security-Policy": _DASHBOARD_POLICY, "Cache-Control": "no-cache"}
    return HTMLResponse(page, headers=headers)


async def _reference(request: Request) -> Response:
    # Relative addresses, so that the page also works under a proxy's prefix.
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Pocketron API",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="swagger/favicon-32x32.png",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )


def add_pages(app: FastAPI) -> None:
    app.add_route("/", _dashboard)
    app.add_route("/docs", _reference)
    app.mount("/static", StaticFiles(packages=[("pocketron.api", "dashboard")]))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))
