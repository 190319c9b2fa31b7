// Signing in, by token or through the identity provider.

import { get, send, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { currentRoute } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { brand, preferenceButtons } from "../parts/shell.js";
import { field, notice } from "../parts/widgets.js";

const OIDC_PROBLEMS = new Map([
  ["no_access", t("You have no role in this gateway. Ask its admin for one.")],
  ["failed", t("Single sign-on failed. The gateway's log says why.")],
]);

export async function signInWith(token) {
  try {
    await send("auth/token", { token });
  } catch (error) {
    throw error.status === 401 ? new Error(t("That is not an approver's token.")) : error;
  }
}

export function signInPage(firstProblem, signedIn) {
  const problem = h("div", { role: "alert" });
  const single = h("div");
  const token = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  const complain = (message) => fill(problem, message && notice("bad", message));
  const { query } = currentRoute();

  function onsubmit(event) {
    event.preventDefault();
    signInWith(token.value.trim()).then(signedIn, (error) => complain(error.message));
  }

  function offer({ oidc }) {
    const href = withQuery("auth/oidc", { next: query.problem ? "" : location.hash });
    fill(single, oidc && h("a.button.wide", { href }, t("Use single sign-on")));
  }

  complain(firstProblem || OIDC_PROBLEMS.get(query.problem));
  get("auth/methods").then(offer, (error) => complain(error.message));
  return h(
    "main.sign-in",
    brand(),
    h(
      "form.card.stack",
      { onsubmit },
      h(
        "div",
        h("h1", t("Sign in")),
        h("p.muted", t("Decide held actions and see what your agents do.")),
      ),
      problem,
      field(t("Token"), token, t("Your entry under “approvers” in stanchion.yaml.")),
      h("button.button.primary.wide", t("Sign in")),
      single,
    ),
    h("div.row", preferenceButtons()),
  );
}
