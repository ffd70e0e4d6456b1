/** @typedef {{stamp: string, outputs: Record<string, string> | null, key: string}} StreamMessage */

const page = /** @type {HTMLElement} */ (document.getElementById("page"));
const offline = /** @type {HTMLElement} */ (document.getElementById("offline"));
const disconnectedMessage = offline.textContent;
const rejectedMessage = "The Board refuses this page. If it was started again, open the new address that it printed.";
/** The server sends a heartbeat every five seconds, so a longer gap means a dead connection. */
const heartbeatTimeout = 12_000;

/** @type {StreamMessage} */
let latestMessage = { stamp: page.dataset.stamp ?? "", outputs: {}, key: "" };
/** @type {EventSource | undefined} */
let source;
let reconnectTimer = 0;
let loadQueue = Promise.resolve();
let isRefreshing = false;
/** The key from which each start of the Board derives its token. It is never stored or sent; see resume.go. */
let resumeKey = "";

/**
 * Loads address and patches the page in place. Loads are serialized, so an older page never replaces a newer one.
 * @param {() => string} address
 * @param {HeadersInit} [headers]
 * @returns {Promise<void>}
 */
function loadPage(address, headers) {
  const loaded = loadQueue.then(async () => {
    const response = await fetch(address(), { headers });
    const updated = new DOMParser().parseFromString(await response.text(), "text/html");
    const next = updated.getElementById("page");
    if (!next) throw new Error(response.statusText);
    if (response.redirected) history.replaceState(null, "", response.url);
    document.title = updated.title;
    applyClientState(next);
    patchNode(page, next);
    page.dispatchEvent(new Event("patched"));
  });
  loadQueue = loaded.catch(() => {});
  return loaded;
}

/** Reloads the page while the server reports a newer snapshot. Stamps sort by time. */
async function refreshUntilCurrent() {
  if (isRefreshing) return;
  isRefreshing = true;
  try {
    for (let attemptedStamp = ""; latestMessage.stamp > (page.dataset.stamp ?? "") && latestMessage.stamp !== attemptedStamp; ) {
      attemptedStamp = latestMessage.stamp;
      await loadPage(() => location.href, { "Spiral-Refresh": "1" });
    }
  } catch {
    offline.hidden = false;
  } finally {
    isRefreshing = false;
  }
}

/**
 * Applies client-side state to root: local time formats, and streamed output that is newer than the page.
 * @param {HTMLElement} root
 */
function applyClientState(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const isToday = date.toDateString() === new Date().toDateString();
    time.textContent = (isToday ? hourFormat : dayFormat).format(date);
  }
  showOutputs(root);
}

const hourFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const dayFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {HTMLElement} root */
function showOutputs(root) {
  for (const output of root.querySelectorAll("[data-output]")) {
    const text = latestMessage.outputs?.[output.getAttribute("data-output") ?? ""];
    if (text) output.textContent = text;
  }
}

/** Reconnects the event stream. A hidden tab stays disconnected, since browsers allow six connections per server. */
function connectEventStream() {
  source?.close();
  clearTimeout(reconnectTimer);
  if (!page.dataset.events || document.hidden) return;
  reconnectTimer = setTimeout(connectEventStream, heartbeatTimeout);
  source = new EventSource(page.dataset.events);
  // EventSource stops retrying only if the server rejects the request.
  source.onerror = () => {
    offline.textContent = disconnectedMessage;
    offline.hidden = false;
    if (source?.readyState === EventSource.CLOSED) resumeAfterRestart().catch(() => {}); // reconnectTimer retries
  };
  source.onmessage = (message) => {
    clearTimeout(reconnectTimer);
    reconnectTimer = setTimeout(connectEventStream, heartbeatTimeout);
    latestMessage = JSON.parse(message.data);
    resumeKey ||= latestMessage.key;
    offline.hidden = true;
    showOutputs(page);
    refreshUntilCurrent();
  };
}

/**
 * @param {string} nonce
 * @returns {Promise<string>} the token of the Board that was started with nonce
 */
async function deriveToken(nonce) {
  const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
  const encoder = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", encoder.encode(resumeKey), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const digest = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(nonce)));
  return [...digest.subarray(0, 26)].map((value) => alphabet[value % alphabet.length]).join("");
}

/** Replaces the page's token with that of the restarted Board, keeping all input, and reconnects. */
async function resumeAfterRestart() {
  const probeToken = (/** @type {string} */ token) => fetch(`/static/icon.svg?token=${token}`, { method: "HEAD", cache: "no-store" });
  const oldToken = new URL(page.dataset.events ?? "", location.href).searchParams.get("token") ?? "";
  const nonce = (await probeToken(oldToken)).headers.get("Spiral-Nonce");
  const token = nonce && resumeKey && crypto.subtle ? await deriveToken(nonce) : "";
  if (!token || !(await probeToken(token)).ok) {
    offline.textContent = rejectedMessage;
    return;
  }
  history.replaceState(null, "", location.href.replace(oldToken, token));
  // A patch skips the forms that are being filled in, and the toast.
  for (const name of ["action", "formaction", "href", "data-events"]) {
    for (const element of document.body.querySelectorAll(`[${name}]`)) element.setAttribute(name, element.getAttribute(name)?.replace(oldToken, token) ?? "");
  }
  connectEventStream();
}

applyClientState(page);
connectEventStream();
document.addEventListener("visibilitychange", connectEventStream);
addEventListener("pagehide", () => source?.close());
