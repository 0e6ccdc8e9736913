import ipaddress
import socket

import pytest

from tests.llm.wire import Server


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """The only names that resolve: `dns[name]` lists its addresses, or is a function that does.
    Nothing but loopback can be connected to, even through a broken guard."""
    names = {}
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def fake_look_up(host, port, family=0, type=0, proto=0, flags=0):
        found = names.get(host, [host])
        return [
            entry
            for address in (found() if callable(found) else found)
            for entry in look_up(address, port, family, type, proto, flags | socket.AI_NUMERICHOST)
        ]

    def loopback_only(self, address):
        if not ipaddress.ip_address(address[0]).is_loopback:
            pytest.fail(f"Tried to connect to {address}")
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", fake_look_up)
    monkeypatch.setattr(socket.socket, "connect", loopback_only)
    return names
