"""Who may call what."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.requests import Request

from relground.errors import Forbidden, Unauthorized, excerpt
from relground.settings import Settings

# Any other request that is no GET counts as a change, so a new route is guarded from the start.
READING_POSTS = frozenset(
    f"/v1/{name}"
    for name in ("classify", "extract", "explain", "documents", "rules/preview", "rules/mine")
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Access:
    def __init__(self, settings: Settings) -> None:
        self._local = is_loopback(settings.host)
        self._key, self._read_key = settings.api_key, settings.read_key

    def check(self, request: Request) -> None:
        keyed = self._key or self._read_key
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "localhost")
        # A page can point its own domain at loopback, and would then count as the same origin.
        if self._local and not keyed and not is_loopback(_name(host)):
            remedy = "call it as localhost, or set RELGROUND_API_KEY"
            raise Forbidden(f"a local server is not {excerpt(host)}; {remedy}")
        # Behind a proxy that rewrites the host, only the browser can tell that a page is ours.
        origin, ours = headers.get("origin"), headers.get("sec-fetch-site") == "same-origin"
        if origin and origin.partition("://")[2] != host and not ours:
            remedy = "call it from a backend"
            raise Forbidden(f"pages of {excerpt(origin)} may not call this server; {remedy}")
        if not path.startswith("/v1"):
            return
        full = _has_key(request, self._key)
        if keyed and not (full or _has_key(request, self._read_key)):
            raise Unauthorized("send the server's key as 'Authorization: Bearer KEY'")
        if full or request.method in ("GET", "HEAD"):
            return
        if request.method == "POST" and path in READING_POSTS:
            return
        if keyed:
            raise Forbidden("this key only reads; changes need the one in RELGROUND_API_KEY")
        if not self._local:
            remedy = "set RELGROUND_API_KEY"
            raise Forbidden(f"a server on a network takes no changes without a key; {remedy}")


def _has_key(request: Request, key: str | None) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    same = secrets.compare_digest(given.strip().encode("latin-1"), (key or "").encode())
    return bool(key) and same and scheme.lower() == "bearer"


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
