// Requests, and what the page says when one fails

const UNAUTHORIZED = 401;
const TOKEN = /^[!-~]+$/; // a header can carry nothing else

const unlockForm = document.querySelector("#unlock");
const latestRequestOf = new Map();

// The token is kept in localStorage, which all tabs share. Unlike a cookie, it is for one port only.
function keepToken(token) {
  const couldBeOne = TOKEN.test(token);
  if (couldBeOne) {
    localStorage.token = token;
  } else {
    askForToken(token);
  }
  return couldBeOne;
}

function askForToken(refused) {
  if (localStorage.token === refused) {
    localStorage.removeItem("token"); // but not one that has been given since
  }
  unlockForm.hidden = false;
  unlockForm.querySelector(".error").textContent = refused ? "That is not the token." : "";
  unlockForm.token.focus();
}

// Ask by GET, or by POST if there is a `body`. Return the `content`, or a `problem` and its `status`.
async function ask(url, body, signal) {
  const token = localStorage.token;
  const headers = { "Content-Type": "application/json" };
  if (token) {
    headers.Authorization = `Bearer ${token}`;
  }
  const method = body ? "POST" : "GET";
  try {
    const response = await fetch(url, { method, body: JSON.stringify(body), headers, signal });
    if (response.status === UNAUTHORIZED) {
      askForToken(token);
      return {};
    }
    unlockForm.hidden = true;
    if (response.ok) {
      return { content: await response.blob() };
    }
    const isOurs = response.headers.get("Content-Type") === "application/json";
    const { status, statusText } = response;
    return { problem: isOurs ? (await response.json()).detail : `The server failed: ${status} ${statusText}.`, status };
  } catch (error) {
    return { problem: `The server did not answer (${error.message}).` };
  }
}

// Clear a panel and abandon its request. The server then stops its work.
function empty(panel) {
  latestRequestOf.get(panel)?.abort();
  panel.ariaBusy = null;
  panel.replaceChildren();
}

// Return a request's content, or else nothing, with the cause in the panel beside a way to retry.
async function askFor(panel, url, body, retry) {
  latestRequestOf.get(panel)?.abort();
  const request = new AbortController();
  latestRequestOf.set(panel, request);
  panel.ariaBusy = "true";

  const { content, problem } = await ask(url, body, request.signal);
  if (request.signal.aborted) {
    return undefined; // a later request has taken over
  }
  panel.ariaBusy = null;
  if (!content) {
    panel.replaceChildren(...(problem ? [failure(problem, retry)] : []));
  }
  return content;
}

function newButton(text, onClick) {
  return Object.assign(document.createElement("button"), { textContent: text, onclick: onClick });
}

function failure(problem, retry) {
  const message = document.createElement("p");
  message.className = "error";
  message.role = "alert";
  message.append(problem, " ", retry ? newButton("Try again", retry) : "");
  return message;
}

// Fill a panel from a route, and return whether that succeeded.
async function load(panel, route, place, { body, beforeFilling } = {}) {
  const content = await askFor(panel, `explorer/${route}?${place}`, body, () => showPlace());
  const request = latestRequestOf.get(panel);
  const html = await content?.text();
  if (html === undefined || request.signal.aborted) {
    return false;
  }
  beforeFilling?.();
  panel.innerHTML = html; // the server has escaped all corpus text
  return true;
}

async function download(panel, url, name) {
  panel.replaceChildren();
  const content = await askFor(panel, url, undefined, () => download(panel, url, name));
  if (content) {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(content);
    link.download = name;
    link.click();
    URL.revokeObjectURL(link.href);
  }
}
