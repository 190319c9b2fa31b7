// What surrounds every page: navigation, preferences and the state of the connection.

import { events, send, watch } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { shortcuts } from "../lib/keys.js";
import { language, switchLanguage, switchTheme } from "../lib/preferences.js";
import { go, link } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { dialog } from "./dialog.js";
import { icon } from "./icons.js";
import { ROLES } from "./labels.js";
import { command } from "./widgets.js";

const SECTIONS = [
  ["approvals", "inbox", t("Approvals")],
  ["sessions", "steps", t("Sessions")],
  ["overview", "chart", t("Overview")],
  ["policy", "shield", t("Policy")],
];

const SHORTCUTS = [
  [["1", "2", "3", "4"], t("Go to a page")],
  [["j", "k"], t("Next or previous item")],
  [["a", "Enter"], t("Approve")],
  [["d", "Enter"], t("Deny")],
  [["n"], t("Write a note")],
  [["x"], t("Select, to decide several at once")],
  [["/"], t("Search sessions")],
  [["?"], t("Show this list")],
];

export function brand() {
  return h("div.brand", h("img", { src: "console/logo.svg", alt: "" }), "Stanchion");
}

export function preferenceButtons() {
  const otherLanguage = language === "zh" ? "English" : "中文";
  return [
    command("", switchLanguage, { iconName: "language", tone: "quiet", title: otherLanguage }),
    command("", switchTheme, { iconName: "theme", tone: "quiet", title: t("Light or dark") }),
  ];
}

export function shell(me, signal) {
  const waiting = h("span.count");
  const links = SECTIONS.map(([name, iconName, label]) =>
    h("a", { href: link(name) }, icon(iconName), h("span", label), name === "approvals" && waiting),
  );
  const offline = h(
    "div.offline",
    { role: "alert", hidden: true },
    t("Not connected. What you see may be out of date."),
  );
  const main = h("main", { tabindex: -1 });
  const sidebar = h("aside.sidebar", brand(), h("nav.sections", links), account(me));

  events.addEventListener("offline", () => (offline.hidden = false), { signal });
  events.addEventListener("online", () => (offline.hidden = true), { signal });
  watch("api/queue", {
    signal,
    seconds: 5,
    draw({ holds, more }) {
      const open = holds.filter((hold) => hold.status !== "approved").length;
      const label = open ? `${open}${more ? "+" : ""}` : "";
      fill(waiting, label);
      document.title = label ? `(${label}) Stanchion` : "Stanchion";
    },
  });
  shortcuts(signal, {
    "?": showShortcuts,
    ...Object.fromEntries(SECTIONS.map(([name], index) => [index + 1, () => go(link(name))])),
  });

  function show(page, element) {
    const section = page === "marks" ? "sessions" : page;
    SECTIONS.forEach(
      ([name], index) => (links[index].ariaCurrent = name === section ? "page" : null),
    );
    fill(main, element).focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  return { element: h("div.shell", sidebar, h("div.content", offline, main)), show };
}

function account(me) {
  return h(
    "div.account",
    h(
      "div.who",
      h("span.avatar", [...me.name][0]),
      h("div", h("strong", me.name), h("small.muted", ROLES[me.role])),
    ),
    h(
      "div.tools",
      preferenceButtons(),
      command("", showShortcuts, {
        iconName: "keyboard",
        tone: "quiet wide-only",
        title: t("Keyboard shortcuts"),
      }),
      command("", () => send("auth/signout"), {
        iconName: "leave",
        tone: "quiet",
        title: t("Sign out"),
      }),
    ),
  );
}

function showShortcuts() {
  const rows = SHORTCUTS.map(([keys, meaning]) =>
    h(
      "li",
      meaning,
      h(
        "span.row",
        keys.map((key) => h("kbd", key)),
      ),
    ),
  );
  dialog({ title: t("Keyboard shortcuts"), content: h("ul.shortcuts", rows) });
}
