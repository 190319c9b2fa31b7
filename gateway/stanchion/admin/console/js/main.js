// Starts the console: signs in, then shows the page that the address names.

import { events, whoAmI } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { currentRoute, link } from "./lib/route.js";
import { approvalsPage } from "./pages/approvals.js";
import { marksPage } from "./pages/marks.js";
import { overviewPage } from "./pages/overview.js";
import { policyPage } from "./pages/policy.js";
import { sessionsPage } from "./pages/sessions.js";
import { signInPage, signInWith } from "./pages/signin.js";
import { timelinePage } from "./pages/timeline.js";
import { shell } from "./parts/shell.js";

const PAGES = {
  approvals: approvalsPage,
  sessions: (context) => (context.route.id ? timelinePage(context) : sessionsPage(context)),
  marks: marksPage,
  overview: overviewPage,
  policy: policyPage,
};

let running = new AbortController();

async function start() {
  running.abort();
  const { signal } = (running = new AbortController());
  const app = document.getElementById("app");
  const {
    page,
    id,
    query: { token, ...query },
  } = currentRoute();
  try {
    if (token) {
      history.replaceState(null, "", link(page, id, query));
      await signInWith(token);
    }
    const me = await whoAmI();
    const frame = shell(me, signal);
    fill(app, frame.element);
    events.addEventListener("signedout", start, { signal });
    followAddress(me, frame, signal);
  } catch (error) {
    const problem = token || error.status !== 401 ? error.message : "";
    fill(app, signInPage(problem, start));
  }
}

/** A page returns its element, or `{element, follow}` if it handles its own addresses. */
function followAddress(me, frame, signal) {
  let shown;

  function show() {
    const route = currentRoute();
    const name = Object.hasOwn(PAGES, route.page) ? route.page : "approvals";
    if (shown?.name === name && shown.follow?.(route)) return;
    shown?.life.abort();
    const life = new AbortController();
    const page = PAGES[name]({ me, route, signal: AbortSignal.any([signal, life.signal]) });
    shown = { name, life, follow: page.follow };
    frame.show(name, page.element ?? page);
  }

  addEventListener("hashchange", show, { signal });
  show();
}

addEventListener("hashchange", () => currentRoute().query.token && start());
start();
