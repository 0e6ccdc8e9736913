// The dashboard's lists, buttons and notices.

import { getPage, path, session, viewSignal } from "./api.js";
import { fill, h } from "./dom.js";
import { later, problem } from "./widgets.js";

const PAGE_SIZE = 25;

export const link = (href, ...text) => h("a", { href }, text);

export const agentLink = (id, text = id) => link(path`#/agents/${id}`, text);
export const twoLines = (first, second) => h("div", first, h("div.sub", second));

/** The run of an own test has the id "BATCH-INDEX", and is shown as a row of its batch. */
export function runLink(id, ...text) {
  const [batch, index] = id.split("-");
  return link(index ? path`#/runs/${batch}?index=${index}` : path`#/runs/${id}`, text);
}

export const notices = h("div.notices");

/** Tells of an error until it is dismissed or another view opens. */
export function notify(error) {
  const dismiss = h("button", { onclick: () => fill(notices) }, "Dismiss");
  fill(notices, error && h("div.card", problem(error), dismiss));
}

/** A button that waits for `act`, takes no second click meanwhile, and tells of its error. */
export function actionButton(selector, label, act, attributes = {}) {
  async function onclick({ currentTarget: button }) {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true"; // `disabled` would drop the keyboard's focus
    notify(null);
    try {
      await act();
    } catch (error) {
      if (error.name !== "AbortError") notify(error);
    }
    button.ariaDisabled = null;
  }
  return h(selector, { ...attributes, onclick }, label);
}

/** An `actionButton` that starts or stops a run, which not every key may. */
export function runButton(selector, label, act, attributes = {}) {
  const disabled = !session.scopes.includes("sessions:write");
  const title = disabled && "This key lacks the scope sessions:write.";
  return actionButton(selector, label, act, { ...attributes, disabled, title });
}

export function card(title, body, ...actions) {
  return h("section.card", h("header", h("h2", title), h("div.actions", actions)), body);
}

export function emptyState(title, ...advice) {
  return h("div.empty", h("strong", title), h("p", advice));
}

/** `columns` maps each heading to a function from an item to its cell. */
export function table(columns, items) {
  const headings = Object.keys(columns).map((name) =>
    h("th", { scope: "col", "data-label": name }, name),
  );
  return h("table.list", h("thead", h("tr", headings)), h("tbody", rowsOf(columns, items)));
}

function rowsOf(columns, items) {
  const cell = (item, [name, content]) => h("td", { "data-label": name }, content(item));
  return items.map((item) =>
    h(
      "tr",
      Object.entries(columns).map((column) => cell(item, column)),
    ),
  );
}

/** One of the API's lists as a table that grows by pages. `onitems` hears of all loaded so far. */
export function pagedTable(target, { query, columns, empty, onitems }) {
  const items = [];
  let cursor;
  async function nextPage() {
    const page = await getPage(target, { ...query, limit: PAGE_SIZE, cursor });
    cursor = page.next_cursor;
    items.push(...page.data);
    onitems?.(items);
    return page.data;
  }
  async function firstPage() {
    const list = table(columns, await nextPage());
    const more = actionButton("button.more", "Show more", async () => {
      const rows = rowsOf(columns, await nextPage());
      list.tBodies[0].append(...rows);
      rows[0]?.querySelector("a")?.focus();
      if (!cursor) more.remove();
    });
    return items.length ? [list, cursor && more] : empty;
  }
  return later(firstPage);
}

let queue = Promise.resolve();

/** `later`, for a cell of each row. They load in turn: a new AWS account runs ten Lambdas at once. */
export function laterInTurn(load) {
  const signal = viewSignal();
  return later(() => {
    const loaded = queue.then(() => signal.throwIfAborted() ?? load());
    queue = loaded.catch(() => {});
    return loaded;
  });
}
