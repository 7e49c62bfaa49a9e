"""What routes ask FastAPI for: the service, a model's name, and a caller with the right role."""

from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Path, Query, Request, Security
from fastapi.security import HTTPBearer, SecurityScopes
from starlette.convertors import PathConvertor, register_url_convertor

from pocketron.api.access import Role
from pocketron.api.keys import Caller
from pocketron.api.reference import refusals
from pocketron.api.replies import Json
from pocketron.api.service import Service, ServiceRoute
from pocketron.errors import InputError, MalformedError, quote
from pocketron.learning.settings import Use

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"

_bearer = HTTPBearer(scheme_name="key", auto_error=False)


class _Text(PathConvertor):
    """The rest of a path. Starlette's own stops at a line break, which an id may hold."""

    regex = "(?s:.*)"


register_url_convertor("text", _Text())


async def _service(request: Request) -> Any:
    return request.app.state.service


async def _caller(request: Request) -> Any:
    return request.scope["caller"]


def example(value: str) -> Any:
    """For `openapi_examples`, the only sort that Swagger UI fills in."""
    return {value: {"value": value}}


def path_name(shown: str) -> Any:
    return Path(pattern=f"^{NAME_PATTERN}$", openapi_examples=example(shown))


Shared = Annotated[Service, Depends(_service)]
Admitted = Annotated[Caller, Depends(_caller)]
Name = Annotated[str, path_name("payments")]
# These differ only in their examples, which must not collide with the model that the others use.
CreatedName = Annotated[str, path_name("orders")]
ChoosingName = Annotated[str, path_name("offers")]
ImportedName = Annotated[str, path_name("restored")]
ChosenUse = Annotated[Use | None, Query(description="Which weights; by default those served.")]


def router(tag: str, role: Role, prefix: str = "") -> APIRouter:
    """Routes that need a key with this role, if the server has keys."""
    options: dict[str, Any] = {}
    if role != Role.PUBLIC:
        options["dependencies"] = [Security(_admit, scopes=[role.name.lower()]), Depends(_options)]
        options["responses"] = refusals(400, 401, 403, 422, 429, 503)
    return APIRouter(
        prefix=prefix, tags=[tag], route_class=ServiceRoute, default_response_class=Json, **options
    )


async def _admit(
    request: Request, service: Shared, needed: SecurityScopes, _: Annotated[Any, Depends(_bearer)]
) -> None:
    service.admit(request, Role[needed.scope_str.upper()], request.path_params.get("name"))


async def _options(request: Request) -> None:
    """A misspelt option is refused, since ignoring it would answer another question."""
    known = [option.alias for option in request.scope["route"].dependant.query_params]
    for name, _ in query_pairs(request):
        if name not in known and not (name.startswith("x.") and "x" in known):
            hint = "; a feature is written x.NAME=VALUE" if "x" in known else ""
            takes = ", ".join(known) or "none"
            raise InputError(f"unknown option {quote(name)}; this route takes {takes}{hint}")


def query_pairs(request: Request) -> list[tuple[str, str]]:
    """Starlette would replace bytes that are not UTF-8, and so misread a feature."""
    try:
        text = request.scope["query_string"].decode()
        return parse_qsl(text, keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise MalformedError("the query string is not UTF-8") from None
