"""The pages that people see, rendered on the server."""

from fastapi import APIRouter

from gatewright.web.pages import assets, cases, comparing, deciding, labels, monitoring, runs
from gatewright.web.pages.rendering import error_page

__all__ = ["error_page", "router"]

router = APIRouter(include_in_schema=False)
for _pages in (runs, cases, comparing, deciding, labels, monitoring, assets):
    router.include_router(_pages.router)
