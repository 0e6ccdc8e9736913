"""Runs as the service would answer them."""

from readthrough.domain.reports import RunReport


def result(index, cause=None, words="Fine.", **changes):
    verdict = {None: "pass", "agent": "fail"}.get(cause, "error")
    attempt = {"number": 1, "passed": not cause, "cause": cause}
    call = {"name": words, "arguments": {"id": words}, "result": words, "offset": 4}
    return {
        **attempt,
        "index": index,
        "scenario_label": f"{words} {index}",
        "error": words if verdict == "error" else None,
        "ended_by": "simulator",
        "flaky": False,
        "attempts": [attempt],
        "verdicts": {"accuracy": {"verdict": verdict, "reasoning": words, "lines": [1]}},
        "transcript": [
            {"speaker": "user", "text": "Not cited."},
            {"speaker": "agent", "text": f"Wait {words}", "tool_calls": [call]},
        ],
    } | changes


def run(status, *results, **changes):
    counts = ("total_scenarios", "finished_scenarios", "total_attempts", "finished_attempts")
    passed = sum(each["passed"] for each in results)
    return RunReport.model_validate(
        dict.fromkeys(counts, len(results))
        | dict.fromkeys(["suite_id", "suite_name", "error", "finished_at"])
        | {
            "id": "run_1",
            "agent_id": "desk",
            "status": status,
            "whole": False,
            "kind": "suite",
            "usage": {},
        }
        | {"passed_scenarios": passed, "pass_rate": passed / len(results), "pass_hat_k": {}}
        | {"cost_credits": 0.000012, "fingerprint": "f", "trigger": "api", "results": results}
        | {"created_at": "2027-03-01T15:00:00Z"}
        | changes
    )
