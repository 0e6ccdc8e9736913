"""The stack picks a Query's page itself, so its answers are held against plain Python's."""

import operator

import pytest
from botocore.exceptions import ClientError
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.local.probing import item

WORDS = ["a", "a#", "a#1", "a#2", "ab", "b", "b#1", "z", "é", "中", "😀"]
CONDITIONS = {
    "#k = :a": operator.eq,
    "#k < :a": operator.lt,
    "#k <= :a": operator.le,
    "#k > :a": operator.gt,
    "#k >= :a": operator.ge,
    "begins_with(#k, :a)": str.startswith,
    "#k BETWEEN :a AND :b": lambda value, low, high: low <= value <= high,
}


@pytest.fixture(scope="module")
def rows(probe):
    """Index keys repeat, are missing, and have been changed and deleted."""
    stored = {}
    for number, word in enumerate(WORDS):
        probe.put(pk="rows", sk=word, by_age="stale")
        stored[word] = {"sk": word} | ({"by_age": WORDS[number * 3 % 7]} if number % 4 else {})
        probe.put(pk="rows", **stored[word])
        probe.put(pk="rows-beside", sk=word, by_age=word)
    probe.delete(pk="rows", sk=stored.pop("b")["sk"])
    return list(stored.values())


def pages(probe, **query):
    paginator = probe.aws("dynamodb").get_paginator("query")
    listed = paginator.paginate(TableName=probe.ids["Table"], **query)
    return [[each["sk"]["S"] for each in page["Items"]] for page in listed]


@settings(max_examples=150)
@given(
    key=st.sampled_from(["sk", "by_age"]),
    condition=st.sampled_from(list(CONDITIONS)),
    operands=st.lists(st.sampled_from([*WORDS, "0", "c"]), min_size=2, max_size=2).map(sorted),
    forward=st.booleans(),
    limit=st.integers(1, 12),
)
def test_paging_gives_every_match_once_and_in_order(
    probe, rows, key, condition, operands, forward, limit
):
    operands = operands if ":b" in condition else operands[:1]
    matches = [row for row in rows if key in row and CONDITIONS[condition](row[key], *operands)]
    matches.sort(key=lambda row: (row[key], row["sk"]), reverse=not forward)
    values = dict(zip([":pk", ":a", ":b"], ["rows", *operands], strict=False))
    answer = pages(
        probe,
        KeyConditionExpression=f"pk = :pk AND {condition}",
        ExpressionAttributeNames={"#k": key},
        ExpressionAttributeValues=item(**values),
        ScanIndexForward=forward,
        Limit=limit,
        **({} if key == "sk" else {"IndexName": key}),
    )
    assert [sk for page in answer for sk in page] == [row["sk"] for row in matches]


def test_a_page_ends_at_a_megabyte(probe):
    for sk in "abcde":
        probe.put(pk="large", sk=sk, doc="x" * 390_000)
    query = {
        "KeyConditionExpression": "pk = :pk",
        "ExpressionAttributeValues": item(**{":pk": "large"}),
    }
    assert pages(probe, **query) == [["a", "b"], ["c", "d"], ["e"]]


@pytest.mark.parametrize(
    "mistake", [{"IndexName": "unknown"}, {"ExclusiveStartKey": item(pk="rows")}]
)
def test_a_wrong_query_is_still_refused(probe, rows, mistake):
    query = {
        "KeyConditionExpression": "pk = :pk",
        "ExpressionAttributeValues": item(**{":pk": "rows"}),
    }
    with pytest.raises(ClientError, match="ValidationException"):
        pages(probe, **query, **mistake)
