"""Who may see the page, and who may act."""

import hmac
import ipaddress
import socket
from urllib.parse import urlsplit

from fastapi import Request

from inspector.outputs.web import WebSettings
from inspector.stream.addresses import is_local

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_LARGEST_BODY = 8192


class Access:
    def __init__(self, settings: WebSettings, token: str) -> None:
        self._expected = f"Bearer {token}".encode()
        self._local = is_local(settings.bind)
        self._hosts = {"localhost", *settings.hosts}
        if not self._local:
            self._hosts |= {socket.gethostname().lower(), settings.bind.rpartition(":")[0]}
        # Listed hosts come through a proxy.
        self._private = not self._local or bool(settings.hosts)

    def refusal(self, request: Request) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_ours(host):
            return 403, "this host name is not listed in web.hosts"
        if origin is not None and origin.partition("://")[2] != host:
            return 403, "requests from other sites are refused"
        reading = request.method in ("GET", "HEAD")
        if reading and (not self._private or request.url.path.startswith("/static/")):
            return None
        if not hmac.compare_digest(
            request.headers.get("authorization", "").encode(), self._expected
        ):
            return 401, "this needs the token in the line's state_dir"
        length = request.headers.get("content-length", "")
        if not reading and not (length.isdecimal() and int(length) <= _LARGEST_BODY):
            return 413, f"a request has a stated length of at most {_LARGEST_BODY} bytes"
        return None

    def _is_ours(self, host: str) -> bool:
        """A name that we do not know may be an attacker's, pointed at this machine."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or ipaddress.ip_address(name).is_loopback or not self._local
        except ValueError:
            return False
