"""What DynamoDB does to writes, and no emulator does."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from botocore.exceptions import ClientError, ReadTimeoutError

from readthrough import aws
from readthrough.store import retries

FAULTS = ["TransactionConflict", "ThrottlingError", "lost reply"]


@contextmanager
def flaky_table(random, share):
    """Gives the list of the faults that it has injected."""
    table, injected = aws.client("dynamodb"), []

    def unreliable(write):
        def attempt(**request):
            if random.random() >= share:
                return write(**request)
            injected.append(fault := FAULTS[len(injected) % len(FAULTS)])
            if fault == "lost reply":
                write(**request)
                raise ReadTimeoutError(endpoint_url="table")
            error = {"Code": "TransactionCanceledException"}
            reasons = [{"Code": "None"}, {"Code": fault}]
            raise ClientError({"Error": error, "CancellationReasons": reasons}, "Write")

        return attempt

    with ExitStack() as stack:
        stack.enter_context(patch.object(retries, "FIRST_PAUSE", 0.0001))
        for name in ("put_item", "transact_write_items"):
            stack.enter_context(patch.object(table, name, unreliable(getattr(table, name))))
        yield injected
