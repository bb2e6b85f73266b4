// Asks for the server's token, over whatever the page shows. Refused requests wait for it, and then go on.

import { setToken, token } from "./api.js";
import { fill, h } from "./dom.js";
import { field } from "./forms.js";
import { button, dialog, notice } from "./parts.js";

const NEEDED = "This server needs its token";
let asking;

export function askForToken(title = "Token", ...more) {
  if (asking?.open) return;
  const input = h("input", {
    type: "password",
    value: token(),
    autocomplete: "off",
    pattern: "\\s*[!-~]*\\s*",
    title: "A token has only ASCII letters, digits and punctuation.",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    asking.close();
    fill(document.getElementById("connection"));
    setToken(input.value.trim());
  };
  const form = h(
    "form",
    { class: "stack", onsubmit },
    field("Access token", input, "The server's PREGEL_TOKEN. It is kept until you close this tab."),
    h("div", {}, h("button", { class: "primary" }, "Use token")),
  );
  asking = dialog("Token", "slim", h("h2", {}, title), more, form);
  input.select();
}

/** The notice stays if the user closes the dialog. */
export function askAfterRefusal() {
  const ask = () => askForToken(NEEDED, token() && notice("error", "The server refused that token."));
  const way = button("Enter it", ask, { class: "link" });
  fill(document.getElementById("connection"), notice("warning", "The page is waiting for the token. ", way));
  ask();
}
