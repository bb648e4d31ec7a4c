// Corrected lines. They stay in this browser until they are downloaded, since the server only reads.

function correctionsKey() {
  return `corrections of ${document.querySelector("[data-store]")?.dataset.store}`;
}

// Return an array of [corpus, id, sense].
function correctedLines() {
  return JSON.parse(localStorage.getItem(correctionsKey()) ?? "[]");
}

function isLineOf(field, [corpus, id]) {
  return corpus === field.dataset.corpus && id === field.dataset.id;
}

function correct(field) {
  const lines = correctedLines().filter((line) => !isLineOf(field, line));
  if (field.value.trim()) {
    lines.push([field.dataset.corpus, field.dataset.id, field.value.trim()]);
  }
  localStorage.setItem(correctionsKey(), JSON.stringify(lines));
  showCorrections();
}

// The names on the last word's screen, which are offered for its lines.
let knownSenses = { word: null, names: [] };

function showCorrections() {
  const lines = correctedLines();
  for (const field of document.querySelectorAll("[data-id]")) {
    field.value = lines.find((line) => isLineOf(field, line))?.[2] ?? "";
  }
  for (const count of document.querySelectorAll("[data-corrected]")) {
    count.textContent = `${lines.length} corrected ${lines.length === 1 ? "line" : "lines"}`;
  }
  document.querySelector("[data-forget]")?.toggleAttribute("hidden", !lines.length);

  const word = document.querySelector("h1")?.textContent;
  const senses = [...document.querySelectorAll("[data-sense]")];
  if (senses.length) {
    knownSenses = { word, names: senses.map((field) => field.dataset.sense).filter(Boolean) };
  }
  const names = new Set(knownSenses.word === word ? knownSenses.names : []);
  const options = [...names].map((name) => new Option("", name));
  document.querySelector("#known-senses")?.replaceChildren(...options);
}

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-id]")) {
    correct(event.target);
  }
});

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-forget]") && confirm("Forget all corrected lines?")) {
    localStorage.removeItem(correctionsKey());
    showCorrections();
  }
});
