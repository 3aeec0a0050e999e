"""Signs that a site wants a person, fewer requests or none at all."""

import html
import re
from collections.abc import Iterable

from yarl import URL

from gatewright.targets.browser.upstream import Reply

_PHRASES = (
    *("verify you are human", "verify that you are human", "are you a robot", "i'm not a robot"),
    *("complete the captcha", "solve the captcha", "checking your browser", "unusual traffic"),
    *("too many requests", "too many attempts", "too many login attempts", "rate limit exceeded"),
    *("account is locked", "account has been locked", "account locked", "temporarily locked"),
    *("account is suspended", "account has been suspended", "account suspended"),
)
_CHALLENGE_FRAMES = re.compile(
    r"/recaptcha/\w+/bframe|hcaptcha\.com/|challenges\.cloudflare\.com/|arkoselabs\.com/|captcha-delivery\.com/"
)
_UNSEEN = re.compile(r"<(script|style|template)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE)


def sign_in_head(reply: Reply) -> str | None:
    """Those that leave no doubt."""
    if reply.headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in reply.headers:
        return "a challenge"
    return {429: "a rate limit (429)", 423: "a lock-out (423)"}.get(reply.status)


def sign_in_reply(reply: Reply, phrases: Iterable[str]) -> str | None:
    """For a page, or the reply to a write."""
    if reply.status in (401, 403) or (reply.status == 503 and "Retry-After" in reply.headers):
        return f"a refusal ({reply.status})"
    return sign_in_text(html.unescape(_UNSEEN.sub(" ", reply.body.decode(errors="replace"))), phrases)


def sign_in_text(text: str, phrases: Iterable[str]) -> str | None:
    text = " ".join(text.casefold().replace("’", "'").split())
    return next((f"the text {each!r}" for each in (*_PHRASES, *phrases) if each.casefold() in text), None)


def is_challenge_frame(url: URL) -> bool:
    return bool(_CHALLENGE_FRAMES.search(f"{url.host}{url.path}"))
