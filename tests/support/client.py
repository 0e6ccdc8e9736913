"""A workspace's client, the same over HTTP and in process."""

import time
from functools import partialmethod
from uuid import uuid4

import httpx

MODELS = {"simulator_model": "fake/caller", "judge_model": "fake/judge"}
AGENT = {"name": "Desk", "instructions": "You run a dental clinic's desk.", "model": "fake/agent"}


def scenario(label="Books", **fields):
    return {"label": label, "instructions": "You want a cleaning.", **fields}


def scenarios(count, **fields):
    return [scenario(f"Caller {number}", **fields) for number in range(count)]


def eventually(read, seconds=90):
    """What `read` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (value := read()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return value


class Client:
    """`get`, `post` and the rest give the JSON, and fail unless the status is `expect` or 2xx."""

    def __init__(self, url, admin, fake, credits=1000, transport=None):
        self._made_with = (url, admin, fake, transport)
        created = admin({"command": "create-workspace", "name": "Tests", "credits": credits})
        self.url, self.workspace_id, self.key = url, created["id"], created["api_key"]
        self.http = httpx.Client(
            base_url=url, headers={"X-API-KEY": self.key}, transport=transport, timeout=120
        )
        self.put("/providers/fake", {"api_key": "fake-secret-key", "api_base": fake.url})

    def another(self, credits=1000):
        """A client of a new workspace."""
        url, admin, fake, transport = self._made_with
        return Client(url, admin, fake, credits, transport)

    def grant(self, credits, grant_id=None):
        order = {"workspace_id": self.workspace_id, "credits": credits}
        return self._made_with[1](
            {"command": "grant", "grant_id": grant_id or uuid4().hex, **order}
        )

    def request(self, method, path, body=None, expect=None, **options):
        answer = self.http.request(method, path, json=body, **options)
        assert answer.status_code == expect if expect else answer.is_success, answer.text
        return answer.json() if answer.content else None

    get = partialmethod(request, "GET")
    post = partialmethod(request, "POST")
    put = partialmethod(request, "PUT")
    patch = partialmethod(request, "PATCH")
    delete = partialmethod(request, "DELETE")

    def all(self, path, **params):
        page = self.get(path, params=params)
        rest = (
            self.all(path, **params | {"cursor": page["next_cursor"]})
            if page["next_cursor"]
            else []
        )
        return page["data"] + rest

    def agent(self, id="desk", **fields):
        return self.put(f"/agents/{id}", AGENT | fields)

    def suite(self, *cases, id="calls", **fields):
        body = {"name": "Calls", "scenarios": list(cases) or [scenario()], "config": MODELS}
        return self.put(f"/agent-test-suites/{id}", body | fields)

    def start(self, suite="calls", agent="desk", expect=202, headers=None, **fields):
        path, body = f"/agent-test-suites/{suite}/runs", {"agent_id": agent, **fields}
        return self.post(path, body, expect, headers=headers)

    def finish(self, run):
        """The whole run, once it has ended."""
        path = f"/agent-test-runs/{run['id']}"
        eventually(lambda: self.get(f"{path}?view=summary")["finished_at"])
        return self.get(path)

    def play(self, *cases, **agent):
        """The finished inline run of these scenarios."""
        suite = {"scenarios": list(cases) or [scenario()], "config": MODELS}
        return self.finish(self.post("/agent-test-runs", {"agent": AGENT | agent, "suite": suite}))

    def result(self, case=None, **agent):
        return self.play(case or scenario(), **agent)["results"][0]

    def job(self, accepted):
        path = f"/jobs/{accepted['job_id']}"
        eventually(lambda: self.get(path)["status"] != "running")
        return self.get(path)

    def books(self):
        """The balance and the charges, in millionths, once it is seen that they add up."""
        credits = self.get("/credits")
        amounts = [round(entry["amount"] * 1e6) for entry in self.all("/credits/ledger")]
        assert credits["held"] == 0
        assert sum(amounts) == round(credits["balance"] * 1e6) >= 0
        return sum(amounts), -sum(amount for amount in amounts if amount < 0)
