"""Stands in for every function's code. It notes each event, and does what the event says."""

import json
import os
import time
from pathlib import Path

import boto3
from botocore.exceptions import ClientError


def handler(event, context):
    with Path(f"{context.function_name}.jsonl").open("a") as notes:
        notes.write(json.dumps(event) + "\n")
    if "httpMethod" in event:
        answer = act(json.loads(event["body"]), context) if event["path"] == "/act" else event
        return {"statusCode": 200, "body": json.dumps(answer)}
    if event.get("command") == "create-workspace":
        return {"id": f"ws_{context.aws_request_id}", "api_key": f"sk-{context.aws_request_id}"}
    return act(event.get("detail", event), context)


def act(order, context):
    while "until" in order and not Path(order["until"]).exists():
        time.sleep(0.02)
    if "raise" in order:
        raise LookupError(order["raise"])
    if "exit" in order:
        os._exit(1)
    if "call" in order:
        service, operation, arguments = order["call"]
        try:
            getattr(boto3.client(service), operation)(**arguments)
        except ClientError as error:
            return error.response["Error"]["Code"]
        return "allowed"
    if "describe" in order:
        return {
            "pid": os.getpid(),
            "environment": dict(os.environ),
            "milliseconds": context.get_remaining_time_in_millis(),
        }
    return "x" * order["bytes"] if "bytes" in order else order
