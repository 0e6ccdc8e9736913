// Building the page. A string always becomes a text node, never markup.

const nodesOf = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...nodesOf(children));
  return element;
}

/** h("p.muted", {title: "optional"}, ...children). A child that is false or null is left out. */
export function h(selector, ...children) {
  return build((tag) => document.createElement(tag), selector, children);
}

export function svg(selector, ...children) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  return build(create, selector, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
}

/**
 * Like `fill`, but keeps the elements that are there already, and with them focus and scrolling.
 * A kept element keeps its listeners: give a `data-key` to one whose listener may differ.
 */
export function patch(element, ...children) {
  const [old, fresh] = [[...element.childNodes], nodesOf(children)];
  old.slice(fresh.length).forEach((node) => node.remove());
  fresh.forEach((node, at) => {
    const kept = old[at];
    if (!kept) return element.append(node);
    if (kept.isEqualNode(node)) return;
    const alike = node.tagName && kept.tagName === node.tagName;
    if (!alike || kept.dataset.key !== node.dataset.key) return kept.replaceWith(node);
    for (const name of kept.getAttributeNames()) {
      if (!node.hasAttribute(name)) kept.removeAttribute(name);
    }
    for (const { name, value } of node.attributes) kept.setAttribute(name, value);
    patch(kept, [...node.childNodes]);
  });
}
