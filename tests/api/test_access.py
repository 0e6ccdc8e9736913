import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from readthrough.domain.access import SCOPES


def status(api, path="/agents", method="GET", **headers):
    request = api.http.build_request(method, path)
    del request.headers["X-API-KEY"]
    request.headers.update({name.replace("_", "-"): value for name, value in headers.items()})
    return api.http.send(request).status_code


def test_a_key_works_in_either_header_and_under_either_prefix(api):
    assert status(api, x_api_key=api.key) == 200
    assert status(api, "/api/v1/voice/agents", authorization=f"bearer {api.key}") == 200
    assert status(api) == status(api, x_api_key="sk-wrong") == status(api, x_api_key="x") == 401


def test_a_key_is_shown_once_stored_hashed_and_revoked_at_once(api, cloud):
    made = api.post("/api-keys", {"name": "CI", "scopes": ["agents:read"]}, 201)
    assert made["key"].startswith("sk-")
    assert made["key"] not in json.dumps(api.all("/api-keys")) + cloud.dump()
    assert status(api, x_api_key=made["key"]) == 200
    api.delete(f"/api-keys/{made['id']}", expect=204)
    assert status(api, x_api_key=made["key"]) == 401


def test_every_route_needs_a_credential_and_its_scope(api):
    lacking = {
        scope: api.post("/api-keys", {"name": "n", "scopes": list(set(SCOPES) - {scope})})["key"]
        for scope in SCOPES
    }
    for path, operations in api.get("/openapi.json")["paths"].items():
        for method, operation in operations.items():
            assert status(api, path, method) == 401, path
            if path != "/me":
                scope = operation["description"].rpartition("Scope: `")[2].rstrip("`.")
                assert status(api, path, method, x_api_key=lacking[scope]) == 403, path
                assert scope.endswith(("write", "admin")) == (method != "get") or path.endswith(
                    ("search", "api-keys", "providers")
                )


class Issuer(HTTPServer):
    key = rsa.generate_private_key(65537, 2048)

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Keys)
        self.url = f"http://127.0.0.1:{self.server_port}"


class Keys(BaseHTTPRequestHandler):
    def do_GET(self):
        jwk = jwt.algorithms.RSAAlgorithm.to_jwk(Issuer.key.public_key(), as_dict=True)
        pages = {"/keys": {"keys": [jwk | {"kid": "one"}]}}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            json.dumps(pages.get(self.path, {"jwks_uri": f"{self.server.url}/keys"})).encode()
        )


@pytest.fixture
def login(api, cloud):
    """The status of a request with a login token."""
    issuer = Issuer()
    threading.Thread(target=issuer.serve_forever, args=[0.01], daemon=True).start()
    cloud.set(
        OIDC_ISSUER=issuer.url,
        OIDC_AUDIENCE="app",
        OIDC_WORKSPACE_CLAIM="ws",
        OIDC_SCOPES_CLAIM="may",
    )
    good = {"iss": issuer.url, "aud": "app", "exp": time.time() + 600}
    good |= {"ws": api.workspace_id, "may": "billing:read agents:read"}

    def attempt(key=Issuer.key, algorithm="RS256", **changes):
        claims = {name: value for name, value in (good | changes).items() if value is not None}
        token = jwt.encode(claims, key, algorithm, headers={"kid": "one"})
        return status(api, authorization=f"Bearer {token}")

    yield attempt
    issuer.shutdown()
    issuer.server_close()


def test_a_login_token_is_checked_for_its_signature_issuer_audience_and_claims(api, login):
    assert login() == login(may=["agents:read"]) == status(api, x_api_key=api.key) == 200
    assert login(may="billing:read") == login(may=None) == 403
    refused = [
        login(aud="another app"),
        login(aud=None),
        login(iss="https://elsewhere.example"),
        login(exp=time.time() - 5),
        login(exp=None),
        login(ws="ws_none"),
        login(ws=None),
        login(key=rsa.generate_private_key(65537, 2048)),
        login(key="s" * 32, algorithm="HS256"),
        login(key=None, algorithm="none"),
        status(api, authorization="Bearer not.a.token"),
    ]
    assert refused == [401] * len(refused)
