"""Finds a browser and starts it with no way to the network, other than a proxy that a context names."""

import shutil
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatewright.core.extras import require_extra
from gatewright.suite.section import Section
from gatewright.targets.browser.settings import Engine

if TYPE_CHECKING:
    from playwright.async_api import Browser, ProxySettings

_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_DISABLED_FEATURES = (
    # Each context has an unseen window, whose address bar would cost as much as the trial.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup",
    # A short-lived context gains nothing from a spare process, or from a new frame for each document.
    "SpareRendererForSitePerProcess,RenderDocument",
    "AutofillServerCommunication,Translate",
    # Playwright's own list, which this one replaces.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,LensOverlay",
    "HttpsFirstBalancedModeAutoEnable,MediaRouter,PaintHolding,SuppressFullscreenFromUnfocusedView",
    "ThirdPartyStoragePartitioning,AvoidCorsURLLoaderRestartOnRedirect,OptimizationHints",
    "NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch",
)
CHROMIUM_FLAGS = [
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
    # Of the unseen window, and not of pages.
    "--animation-duration-scale=0",
    "--wm-window-animations-disabled",
    # It only ever sees the proxy's certificate, and service workers do not heed a context's leave.
    "--ignore-certificate-errors",
    # Names are for the proxy to look up. The browser's own look-ups would be a way round it.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Chrome reads the first of these, and its headless shell the second.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_FIREFOX_PREFERENCES = {
    "network.proxy.allow_hijacking_localhost": True,
    "network.proxy.failover_direct": False,
    "network.dns.disablePrefetch": True,
    "network.http.http3.enable": False,
    "network.webtransport.enabled": False,
    "media.peerconnection.enabled": False,
}
_OPTIONS: dict[Engine, dict[str, Any]] = {
    "chromium": {"args": CHROMIUM_FLAGS},
    "firefox": {"firefox_user_prefs": _FIREFOX_PREFERENCES},
}


def proxy_at(listener: socket.socket) -> "ProxySettings":
    """For every address: browsers would exempt loopback and link-local ones."""
    return {"server": f"http://127.0.0.1:{listener.getsockname()[1]}", "bypass": "<-loopback>"}


@asynccontextmanager
async def launched(section: Section) -> AsyncIterator["Browser"]:
    """The browser that a target's `section` names. A context without a proxy of its own is offline."""
    require_extra("playwright", "browser", section.where)
    from playwright.async_api import Error, async_playwright

    engine: Engine = section["engine"].value() or "chromium"
    program = _program(section, engine)
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        async with async_playwright() as playwright:
            try:
                # Ctrl-C is the run's to handle: it keeps its trials, and then closes the browser.
                browser = await playwright[engine].launch(
                    executable_path=program, proxy=proxy_at(dead_end), handle_sigint=False, **_OPTIONS[engine]
                )
            except Error as error:
                problem = f"{program} did not start as {engine}: {error.message.splitlines()[0]}"
                fix = "Check `executable` and `engine`. Firefox must be a build for Playwright."
                raise section.error(problem, fix) from None
            try:
                yield browser
            finally:
                with suppress(Exception):  # a signal may have ended Playwright's driver, and the browser too
                    await browser.close()


def _program(section: Section, engine: Engine) -> str:
    if given := section["executable"].value():
        if found := shutil.which(given) or shutil.which(section.folder / Path(given).expanduser()):
            return str(found)
        raise section["executable"].error(f"there is no program {given}", "Give the browser's path.")
    if engine == "chromium" and (found := next(filter(None, map(shutil.which, _CHROMIUM_NAMES)), None)):
        return found
    problem = "Chromium is not on PATH" if engine == "chromium" else "Firefox needs an `executable`"
    raise section.error(problem, "Install the browser, or give its path as `executable`.")
