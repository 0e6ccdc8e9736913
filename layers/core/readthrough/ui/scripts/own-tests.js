// An agent's own tests, which have a flat price.

import { get, path, post } from "./api.js";
import { card, emptyState, notify, runButton, table, twoLines } from "./controls.js";
import { fill, h } from "./dom.js";
import { count, credits, sentence } from "./format.js";
import { later } from "./widgets.js";

async function startTests(agentId, order) {
  const { run_id, not_started } = await post(path`/agents/${agentId}/test-runs`, order);
  if (not_started.length) {
    const message = `${count(not_started.length, "test")} did not start: the credits ran out.`;
    addEventListener("hashchange", () => notify({ message }), { once: true });
  }
  location.hash = path`#/runs/${run_id}`;
}

export function ownTestsCard(agentId) {
  const runAll = h("span");
  async function load() {
    const target = path`/agents/${agentId}/tests`;
    const { data: tests, run_price_credits: price } = await get(target, { limit: 100 });
    if (!tests.length) {
      const generate = h("code", `POST ${target}/generate`);
      return emptyState("No tests of its own", "Have some written with ", generate, ".");
    }
    const label = `Run all for ${credits(price * tests.length)} credits`;
    fill(
      runAll,
      runButton("button.primary", label, () => startTests(agentId, {})),
    );
    const run = ({ id, name }) =>
      runButton("button", "Run", () => startTests(agentId, { test_ids: [id] }), {
        "aria-label": `Run ${name}`,
      });
    const columns = {
      Test: (test) => twoLines(test.name, sentence(test.type)),
      Price: () => `${credits(price)} credits`,
      Action: run,
    };
    return table(columns, tests);
  }
  return card("Own tests", later(load), runAll);
}
