// The balance and the ledger.

import { get } from "./api.js";
import { card, emptyState, pagedTable, runLink } from "./controls.js";
import { h } from "./dom.js";
import { credits, moment, sentence, signed } from "./format.js";
import { heading, stat } from "./widgets.js";

export async function creditsPage() {
  const { balance, held } = await get("/credits");
  const grant = ["The operator adds credits with ", h("code", "readthrough admin grant"), "."];
  const ledger = pagedTable("/credits/ledger", {
    columns: {
      Reason: (entry) => sentence(entry.reason),
      Run: ({ run_id }) => run_id && runLink(run_id, h("code", run_id)),
      Time: (entry) => moment(entry.created_at),
      Amount: ({ amount }) => h(amount > 0 ? "strong" : "span", signed(amount, credits)),
    },
    empty: emptyState("Nothing granted or charged yet", grant),
  });
  return [
    heading({ title: "Credits", facts: [grant] }),
    h(
      "dl.stats.card",
      stat("Balance", credits(balance), "can still be spent"),
      stat("Held", credits(held), "set aside for runs in progress"),
    ),
    card("Ledger", ledger),
  ];
}
