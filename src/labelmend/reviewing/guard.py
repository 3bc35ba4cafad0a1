"""Only the person who has the link gets an answer, and only from the page itself."""

import re
import secrets

from flask import Flask, Response, abort, request

# Any port, since a tunnel may give the page another. A rebound DNS name is not one of these.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def protect(app: Flask, token: str, port: int) -> None:
    """Check Host, Origin and the token on every request, before it is routed."""
    # Browsers share cookies between ports, and two runs may be under review at once.
    cookie = f"labelmend-{port}"

    def is_token(text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), token.encode())

    @app.before_request
    def check() -> None:
        host = request.headers.get("Host", "")
        if not _LOOPBACK.fullmatch(host):
            abort(403, "This page is served to localhost only.")
        # A link from elsewhere may lead to the page; nothing else may come from elsewhere.
        own = request.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
        origin = request.headers.get("Origin", f"http://{host}")
        if origin != f"http://{host}" or not (own or request.path == "/"):
            abort(403, "Requests from other pages are refused.")
        if not is_token(request.args.get("token", request.cookies.get(cookie, ""))):
            abort(401, "Open the link that `labelmend review` printed.")

    @app.after_request
    def seal(response: Response) -> Response:
        if response.status_code < 400 and is_token(request.args.get("token", "")):
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
