import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { session } from "../lib/session.js";
import { field, form } from "../parts/controls.js";
import { notice } from "../parts/states.js";

const WRONG = "That key is wrong, or was revoked.";

export function signInPage(signedIn) {
  const input = h("input", {
    type: "password",
    required: true,
    "data-start": true,
    autocomplete: "off",
    placeholder: "vox_…",
  });
  const problem = h(
    "div",
    null,
    session.key && notice("Your key no longer works. Sign in with another.", "warning"),
  );
  async function submit() {
    const key = input.value.trim();
    try {
      if (!/^[!-~]+$/.test(key)) throw new Error(WRONG); // No header can carry it.
      await api.get("caller", { headers: { Authorization: `Bearer ${key}` } });
      session.signIn(key);
      signedIn();
    } catch (error) {
      fill(problem, notice(error.status === 401 ? WRONG : error.message, "warning"));
      input.select();
    }
  }
  return form(
    { class: "card padded stack sign-in" },
    submit,
    h("span.avatar", null, icon("key")),
    h("h1", null, "Sign in"),
    h("p.muted", null, "This archive needs a key. Ask whoever runs it for one."),
    field("Key", input),
    problem,
    h("button.button.primary", null, "Sign in"),
    h("p.footnote", null, "The key is kept until you sign out or close this tab."),
  );
}
