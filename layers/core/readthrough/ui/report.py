"""A run as one HTML file that needs no server."""

from readthrough.domain.reports import RunReport
from readthrough.ui.document import RUN_STYLES, assemble


def render(run: RunReport) -> str:
    # With no "<" in it, nothing that was said in a call can close the element.
    data = run.model_dump_json().replace("<", "\\u003c")
    return assemble(
        title=f"{run.suite_name or run.agent_id}: {run.status} · Readthrough",
        entry="report.js",
        styles=RUN_STYLES,
        body=(
            f"<noscript>{run.passed_scenarios} of {run.total_scenarios} scenarios passed. "
            "Open this file with JavaScript on to see why.</noscript>\n"
            f'<script type="application/json" id="run">{data}</script>'
        ),
    ).html
