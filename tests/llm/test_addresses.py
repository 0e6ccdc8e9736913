"""The address guard. Names resolve only through the `dns` fixture."""

import ssl
from datetime import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from readthrough import addresses
from readthrough.addresses import AddressRefused, WebhookFailed, check_url, send_webhook
from readthrough.domain.chat import ModelError
from tests.llm.asking import ask, ask_in_turn, request
from tests.llm.wire import Raw, Says, Server

PUBLIC = "93.184.215.14"  # judged, never connected to


@pytest.mark.parametrize(
    "address",
    [
        *("10.0.0.5", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "fd00::1", "fe80::1", "::", "::ffff:10.0.0.5", "64:ff9b::a00:5"),
        "2002:a00:5::",
    ],
)
@pytest.mark.parametrize("allow_loopback", [False, True])
def test_a_name_with_any_private_address_is_refused(dns, address, allow_loopback):
    dns["models.test"] = [PUBLIC, address]
    with pytest.raises(AddressRefused, match="private network"):
        check_url("https://models.test/v1", allow_loopback=allow_loopback)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "2130706433", "[::1]", "[::ffff:7f00:1]"])
def test_loopback_is_for_the_local_stack_alone(host):
    check_url(f"http://{host}:8000/v1", allow_loopback=True)
    with pytest.raises(AddressRefused, match="private network"):
        check_url(f"https://{host}/v1", allow_loopback=False)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://models.test", "must start with https://"),
        ("models.test/v1", "must start with https://"),
        ("https://me:hunter2@models.test", "user name or password"),
        ("https:///v1", "needs a host"),
        ("https://models.test:70000", "port"),
        ("https://models.test:x", "malformed"),
        ("https://misspelt.test", "was not found"),
    ],
)
def test_a_bad_url_is_refused_with_its_reason(dns, url, reason):
    dns["models.test"] = [PUBLIC]
    check_url("https://models.test/v1", allow_loopback=False)
    with pytest.raises(AddressRefused, match=reason):
        check_url(url, allow_loopback=False)


def test_the_deployed_service_calls_no_model_on_its_own_machine(server, dns):
    dns["models.test"] = ["127.0.0.1"]
    base = f"https://models.test:{server.server_port}"
    with pytest.raises(ModelError, match="private network"):
        ask(server, request(), api_base=base, allow_loopback=False)


def rebinding(dns, server):
    """A name that leads to the server once, and then to an address where nothing listens."""
    answers = iter([["127.0.0.1"]])
    dns["rebound.test"] = lambda: next(answers, ["127.0.0.2"])
    return f"http://rebound.test:{server.server_port}"


def test_a_model_is_called_at_the_address_that_was_checked(server, dns):
    server.answer(None, Says("Hello."))  # the dropped connection forces a new one
    replies = ask_in_turn(server, [request()] * 2, api_base=rebinding(dns, server))
    assert [reply.message.content for reply in replies] == ["Hello."] * 2


def test_a_webhook_is_called_once_at_the_address_that_was_checked(server, dns):
    server.answer(Raw(201, "Made."))
    url = f"{rebinding(dns, server)}/hook?a=1"
    answer = send_webhook(
        "POST", url, {"X-Token": "t"}, params={"b": "2 &"}, json={"day": 1}, allow_loopback=True
    )
    assert (answer.status, answer.body) == (201, "Made.")
    (asked,) = server.asked
    assert (asked.path, asked.body) == ("/hook?a=1&b=2+%26", {"day": 1})
    assert asked.headers["host"].startswith("rebound.test:")
    assert asked.headers["x-token"] == "t"


@pytest.fixture
def secure_port(tmp_path, monkeypatch):
    """Of a server with a trusted certificate for models.test."""
    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=models.test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1)
        .not_valid_before(datetime(2020, 1, 1))
        .not_valid_after(datetime(2100, 1, 1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("models.test")]), critical=False)
        .sign(key, None)
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "models.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.write_bytes(certificate.public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    addresses.tls_context.cache_clear()
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Server()
    context.load_cert_chain(file)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        yield server.server_port
    addresses.tls_context.cache_clear()


def test_a_certificate_must_be_for_the_name_in_the_url(server, dns, secure_port):
    dns["models.test"] = dns["impostor.test"] = ["127.0.0.1"]
    right, wrong = (f"https://{name}.test:{secure_port}" for name in ("models", "impostor"))
    assert ask(server, request(), api_base=right).message.content == "Hello."
    assert send_webhook("POST", f"{right}/chat/completions", {}, allow_loopback=True).status == 200
    with pytest.raises(ModelError, match="certificate"):
        ask(server, request(), api_base=wrong)
    with pytest.raises(WebhookFailed, match="certificate"):
        send_webhook("POST", wrong, {}, allow_loopback=True)


def test_no_redirect_is_followed(server):
    with Server() as elsewhere:
        server.answer(Raw(307, "", {"Location": f"{elsewhere.url}/chat/completions"}))
        with pytest.raises(ModelError, match="a redirect"):
            ask(server, request())
        assert send_webhook("POST", server.url, {}, allow_loopback=True).status == 307
        assert not elsewhere.asked


def test_the_deployed_service_calls_no_webhook_on_its_own_machine(server):
    with pytest.raises(AddressRefused, match="private network"):
        send_webhook("POST", server.url.replace("http", "https"), {}, allow_loopback=False)


def test_a_webhooks_answer_is_bounded_in_size_and_time(server, monkeypatch):
    server.answer(Raw(200, "x" * 1_000_000), lambda _: server.stopping.wait() and None)
    answer = send_webhook("POST", server.url, {}, allow_loopback=True)
    assert len(answer.body) == addresses.WEBHOOK_BYTES
    monkeypatch.setattr(addresses, "WEBHOOK_SECONDS", 0.1)
    with pytest.raises(WebhookFailed, match="did not answer"):
        send_webhook("POST", server.url, {}, allow_loopback=True)


def test_a_webhooks_bad_header_is_not_quoted(server):
    with pytest.raises(WebhookFailed, match="characters that HTTP forbids") as caught:
        send_webhook("POST", server.url, {"X-Token": "hunter2\r\nX: y"}, allow_loopback=True)
    assert "hunter2" not in str(caught.value)
