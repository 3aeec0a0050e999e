"""The pages and the API as one application, behind the guard."""

from collections.abc import Collection, Mapping

from fastapi import FastAPI

from gatewright import __version__
from gatewright.web import api, pages
from gatewright.web.access import Keyring, Person
from gatewright.web.errors import EXPECTED, error_response
from gatewright.web.guard import HEALTH, Guard
from gatewright.web.site import Site


def create_app(site: Site, own_tokens: Mapping[str, Person] = {}, hosts: Collection[str] = ()) -> FastAPI:
    """`own_tokens` are valid beside the store's. `hosts` are the server's names, apart from loopback's."""
    app = FastAPI(
        title="Gatewright",
        version=__version__,
        openapi_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.site = site
    app.add_middleware(Guard, keyring=Keyring(site.database, own_tokens), hosts=hosts)
    for kind in EXPECTED:
        app.add_exception_handler(kind, error_response)
    app.add_api_route(HEALTH, _health, methods=["GET", "HEAD"], include_in_schema=False)
    app.include_router(api.router)
    app.include_router(pages.router, include_in_schema=False)
    return app


async def _health() -> dict[str, str]:
    return {"status": "ok"}
