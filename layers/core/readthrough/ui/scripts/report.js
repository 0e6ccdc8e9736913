// The HTML report's entry point.

import { h } from "./dom.js";
import { parseJson } from "./format.js";
import { runView } from "./run.js";
import { topBar } from "./widgets.js";

const report = runView();
report.update(parseJson(document.getElementById("run").textContent));
document.body.append(topBar(h("span.muted", "Test report")), h("main", report.element));
