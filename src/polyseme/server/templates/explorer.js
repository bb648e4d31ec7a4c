// The explorer. The server renders each panel as HTML, and this script fetches and places it.
// The chosen word is the hash of the address, so that links and the back button work.

const UNAUTHORIZED = 401;

const unlockForm = document.querySelector("#unlock");
const controlsPanel = document.querySelector("#controls");
const rankingPanel = document.querySelector("#ranking");
const findForm = document.querySelector("#find");
const wordPanel = document.querySelector("#word");
const sentenceBox = document.querySelector("#sentence");
const tokenList = document.querySelector("#tokens");
const lookupPanel = document.querySelector("#lookup");

// This form comes with the controls, so it is null until they have loaded.
function compareForm() {
  return document.querySelector("#compare");
}

// Loading a panel

const latestRequestOf = new Map();

// Abandon a panel's request. The server then stops its work.
function abandonRequest(panel) {
  latestRequestOf.get(panel)?.abort();
}

// Ask a route by GET, or by POST if there is a `body`. Empty fields are left to their defaults.
function send(route, fields, body, signal) {
  const filledFields = [...fields].filter(([, value]) => value);
  const url = `explorer/${route}?${new URLSearchParams(filledFields)}`;
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) {
    headers.Authorization = `Bearer ${sessionStorage.token}`;
  }
  if (body) {
    return fetch(url, { method: "POST", body: JSON.stringify(body), headers, signal });
  }
  return fetch(url, { headers, signal });
}

// Return an object with either the route's `html`, or the text of a `problem`.
async function fetchFragment(route, fields, body, signal) {
  try {
    const response = await send(route, fields, body, signal);
    unlockForm.hidden = response.status !== UNAUTHORIZED;
    if (response.ok) {
      return { html: await response.text() };
    }
    if (response.status === UNAUTHORIZED) {
      return { problem: sessionStorage.token ? "That is not the token." : "" };
    }
    const { detail } = await response.json();
    return { problem: detail };
  } catch (error) {
    return { problem: `The server did not answer (${error.message}).` };
  }
}

// Fill a panel from a route, and return whether that succeeded.
async function load(panel, route, { fields = [], body } = {}) {
  abandonRequest(panel);
  const request = new AbortController();
  latestRequestOf.set(panel, request);
  panel.ariaBusy = "true";

  const { html, problem } = await fetchFragment(route, fields, body, request.signal);
  if (request.signal.aborted) {
    return false; // a later request has taken over
  }
  const hasFailed = html === undefined;
  panel.ariaBusy = null;
  panel.classList.toggle("error", hasFailed);
  if (hasFailed) {
    panel.textContent = problem;
  } else {
    panel.innerHTML = html; // the server has escaped all corpus text
  }
  return !hasFailed;
}

// The ranking and the chosen word

function chosenWord() {
  const hash = location.hash.slice(1);
  try {
    return decodeURIComponent(hash);
  } catch {
    return hash; // typed by hand, with a bare percent sign
  }
}

function highlightChosenWord() {
  for (const link of rankingPanel.querySelectorAll("[data-word]")) {
    link.ariaCurrent = link.dataset.word === chosenWord() ? "true" : null;
  }
}

async function showRanking() {
  const hasLoaded = await load(rankingPanel, "ranking", { fields: new FormData(compareForm()) });
  if (!hasLoaded) {
    return;
  }
  if (chosenWord()) {
    highlightChosenWord();
  } else {
    const topWord = rankingPanel.querySelector("[data-word]");
    location.replace(topWord.hash);
  }
}

function wordFields() {
  const lemmatise = compareForm()?.lemmatise.checked;
  return [...new FormData(findForm), ["lemmatise", lemmatise]];
}

function showChosenWord() {
  if (!chosenWord()) {
    return;
  }
  findForm.word.value = chosenWord();
  highlightChosenWord();
  load(wordPanel, "word", { fields: wordFields() });
  // The settings may have changed, and with them the cluster of the word that was looked up.
  tokenList.querySelector("[aria-pressed]")?.click();
}

function chooseWord(word) {
  if (word === chosenWord()) {
    showChosenWord(); // setting the same hash would fire no event
  } else {
    location.hash = encodeURIComponent(word);
  }
}

// The user's own sentence

// Keep the text's own brackets, and a backslash at its end, from being read as part of a mark.
function escapeMarks(text) {
  return text.replace(/[[\]]/g, "\\$&").replace(/\\$/, "\\ ");
}

// Return the sentence with brackets around the word that starts at `start`.
function markWord(sentence, word, start) {
  const before = sentence.slice(0, start);
  const after = sentence.slice(start + word.length);
  return `${escapeMarks(before)}[${word}]${escapeMarks(after)}`;
}

function lookupButton(sentence, word, start) {
  const button = document.createElement("button");
  button.textContent = word;
  button.addEventListener("click", () => {
    for (const token of tokenList.children) {
      token.ariaPressed = token === button ? "true" : null;
    }
    const body = { sentence: markWord(sentence, word, start) };
    load(lookupPanel, "lookup", { fields: wordFields(), body });
  });
  return button;
}

// Repeat the sentence below its box, with each word as a button.
function showTokens() {
  abandonRequest(lookupPanel);
  lookupPanel.textContent = "";
  lookupPanel.ariaBusy = null;

  const sentence = sentenceBox.value;
  const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
  tokenList.replaceChildren();
  for (const { segment, index, isWordLike } of segmenter.segment(sentence)) {
    tokenList.append(isWordLike ? lookupButton(sentence, segment, index) : segment);
  }
}

// Starting

async function start() {
  const hasLoaded = await load(controlsPanel, "controls");
  if (!hasLoaded) {
    return;
  }
  showChosenWord();
  const [from, to] = compareForm().between;
  if (from.value !== to.value) {
    showRanking();
  }
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target === unlockForm) {
    sessionStorage.token = unlockForm.token.value.trim();
    start();
  } else if (event.target === findForm) {
    chooseWord(findForm.word.value);
  } else {
    showRanking();
  }
});
window.addEventListener("hashchange", showChosenWord);
sentenceBox.addEventListener("input", showTokens);
start();
