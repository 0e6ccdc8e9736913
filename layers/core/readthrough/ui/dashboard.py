"""The dashboard: one page that holds no data, and reads the API with its user's key."""

from dataclasses import dataclass
from functools import cache

from readthrough.ui.document import RUN_STYLES, assemble


@dataclass(frozen=True)
class Page:
    html: str
    headers: dict[str, str]


@cache
def page() -> Page:
    document = assemble(
        title="Readthrough",
        entry="dashboard.js",
        styles=[*RUN_STYLES, "dashboard.css"],
        body="<noscript>The dashboard needs JavaScript.</noscript>",
        allow=["connect-src 'self'"],
    )
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        # Browsers take frame-ancestors from a header only.
        "Content-Security-Policy": f"{document.policy}; frame-ancestors 'none'",
        "Cache-Control": "no-cache",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    return Page(document.html, headers)
