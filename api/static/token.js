// Where the user enters the server's token.

import { setToken, token } from "./api.js";
import { h } from "./dom.js";
import { field } from "./forms.js";

export function tokenForm(onSaved) {
  const input = h("input", {
    type: "password",
    value: token(),
    autocomplete: "off",
    pattern: "\\s*[!-~]*\\s*",
    title: "A token has only ASCII letters, digits and punctuation.",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    onSaved();
  };
  return h(
    "form",
    { class: "stack", onsubmit },
    field("Access token", input, "The server's PREGEL_TOKEN. It is kept until you close this tab."),
    h("div", {}, h("button", { class: "primary" }, "Use token")),
  );
}
