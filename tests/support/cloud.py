"""The service in this process: the template's table and the real state machine, on moto."""

import base64
import importlib
import io
import json
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from string import Template
from unittest.mock import patch

import httpx
from moto import mock_aws
from moto.dynamodb.responses import DynamoHandler
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from samtranslator.yaml_helper import yaml_parse

from readthrough import aws
from tests.support.client import eventually

ROOT = Path(__file__).parents[2]
TEMPLATE = yaml_parse((ROOT / "template.yaml").read_text())
TASKS = {"Plan": "plan", "TurnLoop": "turn_loop", "Judge": "judge", "Generate": "generate"}
TASKS["Settle"] = "settle"


class Context:
    def __init__(self, seconds):
        self._end = time.monotonic() + seconds

    def get_remaining_time_in_millis(self):
        return int(1000 * (self._end - time.monotonic()))


class Cloud:
    """`around[name]` wraps a function's invocations, and `seconds[name]` is its time limit."""

    def __init__(self, monkeypatch):
        self.around, self.seconds, self.invoked = {}, {"api": 29}, []
        self._monkeypatch, self._stack = monkeypatch, ExitStack()
        self._one_request = threading.Lock()  # as in a Lambda
        self.transport = httpx.MockTransport(self._serve)

    def __enter__(self):
        self.set(AWS_DEFAULT_REGION="us-east-1")
        self._stack.enter_context(
            mock_aws(config={"stepfunctions": {"execute_state_machine": True}})
        )
        self._stack.enter_context(patch.object(DynamoHandler, "call_action", _atomic()))
        self._stack.enter_context(patch.object(lambda_eval_utils, "boto_client_for", self._lambdas))
        self._deploy()
        return self

    def __exit__(self, *_):
        with self._stack:
            eventually(lambda: not self.executions("RUNNING"))

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, value)

    def call(self, name, event):
        handler = importlib.import_module(f"{name}.app").handler
        return handler(event, Context(self.seconds.get(name, 900)))

    def admin(self, event):
        return self.call("admin", event)

    def executions(self, status):
        machines = aws.client("stepfunctions")
        return machines.list_executions(stateMachineArn=self.machine, statusFilter=status)[
            "executions"
        ]

    def dump(self):
        """All that is stored, as text."""
        items = aws.client("dynamodb").scan(TableName="table")["Items"]
        blobs = aws.client("s3").list_objects_v2(Bucket="bucket").get("Contents", [])
        return json.dumps([items, [blob["Key"] for blob in blobs]], ensure_ascii=False)

    def invoke(self, FunctionName, Payload, **_):
        name, event = FunctionName.rpartition(":")[2], json.loads(Payload)
        self.invoked.append(name)
        around = self.around.get(name, lambda run, event: run(event))
        try:
            answer, error = around(lambda event: self.call(name, event), event), {}
        except Exception as fault:
            kind = getattr(fault, "error_type", type(fault).__name__)
            answer, error = {"errorType": kind, "errorMessage": ""}, {"FunctionError": "Unhandled"}
        return {"StatusCode": 200, "Payload": io.BytesIO(json.dumps(answer).encode()), **error}

    def _lambdas(self, **_):
        return self

    def _deploy(self):
        table = TEMPLATE["Resources"]["Table"]["Properties"]
        kept = ("AttributeDefinitions", "KeySchema", "LocalSecondaryIndexes", "BillingMode")
        aws.client("dynamodb").create_table(TableName="table", **{k: table[k] for k in kept})
        aws.client("s3").create_bucket(Bucket="bucket")
        arn = "arn:aws:lambda:us-east-1:123456789012:function:"
        workflow = Template((ROOT / "statemachines/run.asl.json").read_text())
        definition = workflow.safe_substitute({f"{k}Arn": arn + name for k, name in TASKS.items()})
        self.machine = aws.client("stepfunctions").create_state_machine(
            name="runs",
            definition=definition.replace('"BackoffRate": 2', '"BackoffRate": 1'),
            roleArn="arn:aws:iam::123456789012:role/runs",
        )["stateMachineArn"]
        defaults = {name: str(each["Default"]) for name, each in TEMPLATE["Parameters"].items()}
        self.set(
            TABLE_NAME="table",
            BUCKET_NAME="bucket",
            KEY_ID=aws.client("kms").create_key()["KeyMetadata"]["KeyId"],
            STATE_MACHINE_ARN=self.machine,
            CREDITS_PER_DOLLAR=defaults["CreditsPerDollar"],
            FALLBACK_PROMPT_PRICE=defaults["FallbackPromptPrice"],
            FALLBACK_COMPLETION_PRICE=defaults["FallbackCompletionPrice"],
            TEST_PRICE=defaults["TestPrice"],
            LOCAL_MODEL_URL="http://127.0.0.1:1/v1",
            POWERTOOLS_METRICS_NAMESPACE="Tests",
        )

    def _serve(self, request):
        query = {name: request.url.params.get_list(name) for name in request.url.params}
        event = {
            "httpMethod": request.method,
            "path": request.url.path,
            "headers": dict(request.headers),
            "queryStringParameters": dict(request.url.params) or None,
            "multiValueQueryStringParameters": query or None,
            "requestContext": {"path": request.url.path},
            "body": base64.b64encode(request.content).decode() or None,
            "isBase64Encoded": True,
        }
        with self._one_request:
            answer = self.call("api", event)
        assert len(json.dumps(answer)) <= 6 * 1024 * 1024, "Lambda would refuse this answer."
        headers = {name: values[0] for name, values in answer["multiValueHeaders"].items()}
        return httpx.Response(answer["statusCode"], headers=headers, text=answer["body"])


def _atomic():
    """moto's conditional writes are not, unless its calls take turns."""
    lock, call_action = threading.Lock(), DynamoHandler.call_action

    def locked(handler):
        with lock:
            return call_action(handler)

    return locked
