import pytest

from tests.local import probing


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    probing.install(folder)
    return folder


@pytest.fixture(scope="session")
def probe(site, tmp_path_factory):
    """One probed stack, started by a user who has credentials and no embedded model."""
    with probing.probed(
        site,
        tmp_path_factory.mktemp("data"),
        HOME=str(tmp_path_factory.mktemp("home")),
        XDG_CACHE_HOME=str(tmp_path_factory.mktemp("cache")),
        AWS_ACCESS_KEY_ID="users-own",
        AWS_SESSION_TOKEN="users-own",
        AWS_PROFILE="users-own",
        OPENAI_API_KEY="users-own",
    ) as running:
        yield running
