"""The template and the state machine, as data."""

import json
from pathlib import Path

from samtranslator.yaml_helper import yaml_parse

ROOT = Path(__file__).parents[2]
TEMPLATE = yaml_parse((ROOT / "template.yaml").read_text())
RESOURCES = TEMPLATE["Resources"]
MACHINE = RESOURCES["StateMachine"]["Properties"]
WORKFLOW = json.loads((ROOT / MACHINE["DefinitionUri"]).read_text())


def of_type(kind):
    return {
        name: each.get("Properties") for name, each in RESOURCES.items() if each["Type"] == kind
    }


def _with_globals(function):
    shared = TEMPLATE["Globals"]["Function"]
    layers = [layer["Ref"] for layer in shared["Layers"] + function.get("Layers", [])]
    variables = function.get("Environment", {}).get("Variables", {})
    return (
        shared
        | function
        | {"Layers": layers, "Variables": shared["Environment"]["Variables"] | variables}
    )


FUNCTIONS = {
    name: _with_globals(function) for name, function in of_type("AWS::Serverless::Function").items()
}


def listed(value):
    return value if isinstance(value, list) else [value]


def allowed(resource):
    """Every (action, resource) that a function's or the state machine's role allows."""
    return [
        (action, target)
        for policy in resource["Policies"]
        for statement in policy["Statement"]
        for action in listed(statement["Action"])
        for target in listed(statement["Resource"])
    ]
