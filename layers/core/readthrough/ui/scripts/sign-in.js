import { h } from "./dom.js";
import { problem } from "./widgets.js";

export function signInForm(error, signIn) {
  // It has no name, so no submission of the form could put the key in a URL.
  const field = h("input", {
    type: "password",
    required: true,
    pattern: String.raw`\s*[!-~]+\s*`,
    title: "A key has no spaces or accents, and starts with sk-.",
    placeholder: "sk-…",
    autocomplete: "off",
  });
  function onsubmit(event) {
    event.preventDefault();
    signIn(field.value.trim());
  }
  return h(
    "main",
    h(
      "form.card.sign-in",
      { onsubmit },
      h("h1", "Sign in"),
      h("p.muted", "See how your agents do before they take a live call."),
      error && problem(error),
      h("label", "API key", field),
      h("button.primary", "Sign in"),
      h(
        "p.sub",
        h("code", "readthrough serve"),
        " prints a key; on AWS, your operator has one. It is kept in this tab until you close it.",
      ),
    ),
  );
}
