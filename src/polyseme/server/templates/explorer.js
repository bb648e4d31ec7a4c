const $ = (selector) => document.querySelector(selector);
const newest = new Map();

// Fill an element with HTML from the server, which has escaped all corpus text.
async function load(target, route, { query = [], body } = {}) {
  newest.get(target)?.abort(); // the server stops the work of a request that is abandoned
  const request = new AbortController();
  newest.set(target, request);
  target.ariaBusy = "true";
  const given = new URLSearchParams([...query].filter(([, value]) => value));
  let html, problem;
  try {
    const headers = { "Content-Type": "application/json" };
    if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
    const { signal } = request;
    const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
    const response = await fetch(`explorer/${route}?${given}`, { headers, signal, ...options });
    $("#unlock").hidden = response.status !== 401;
    if (response.ok) html = await response.text();
    else if (response.status === 401) problem = sessionStorage.token ? "That is not the token." : "";
    else problem = (await response.json()).detail;
  } catch (error) {
    problem = `The server did not answer (${error.message}).`;
  }
  if (request.signal.aborted) return false; // a later request has taken over
  target.ariaBusy = null;
  target.classList.toggle("error", html === undefined);
  if (html === undefined) target.textContent = problem;
  else target.innerHTML = html;
  return html !== undefined;
}

function chosenWord() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1);
  }
}

function markChosenWord() {
  for (const link of document.querySelectorAll("[data-word]")) {
    link.ariaCurrent = link.dataset.word === chosenWord() ? "true" : null;
  }
}

async function rank() {
  if (!(await load($("#ranking"), "ranking", { query: new FormData($("#compare")) }))) return;
  if (chosenWord()) markChosenWord();
  else location.replace($("[data-word]").hash);
}

function wordSettings() {
  return [...new FormData($("#find")), ["lemmatise", $("#compare")?.lemmatise.checked]];
}

function showWord() {
  if (!chosenWord()) return;
  $("#find").word.value = chosenWord();
  markChosenWord();
  load($("#word"), "word", { query: wordSettings() });
  $("#tokens [aria-pressed]")?.click();
}

function offerWords() {
  newest.get($("#lookup"))?.abort();
  Object.assign($("#lookup"), { textContent: "", ariaBusy: null });
  const text = $("#sentence").value;
  const literal = (part) => part.replace(/[[\]]/g, "\\$&").replace(/\\$/, "\\ ");
  const pieces = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)];
  $("#tokens").replaceChildren(...pieces.map(({ segment, index, isWordLike }) => {
    if (!isWordLike) return segment;
    const button = Object.assign(document.createElement("button"), { textContent: segment });
    button.onclick = () => {
      for (const other of $("#tokens").children) other.ariaPressed = other === button ? "true" : null;
      const [before, after] = [text.slice(0, index), text.slice(index + segment.length)];
      const sentence = `${literal(before)}[${segment}]${literal(after)}`;
      load($("#lookup"), "lookup", { query: wordSettings(), body: { sentence } });
    };
    return button;
  }));
}

async function start() {
  if (!(await load($("#controls"), "controls"))) return;
  showWord();
  const [first, second] = $("#compare").between;
  if (first.value !== second.value) rank();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.id === "unlock") {
    sessionStorage.token = form.token.value.trim();
    start();
  } else if (form.id === "compare") rank();
  else if (form.word.value === chosenWord()) showWord();
  else location.hash = encodeURIComponent(form.word.value);
});
addEventListener("hashchange", showWord);
$("#sentence").oninput = offerWords;
start();
