// The explorer. The server renders each screen as HTML, and this script fetches and places it.
// The hash of the address holds every choice, so that links, Back and a reload give the same view.

{% include "server/templates/script/requests.js" %}

{% include "server/templates/script/memory.js" %}

{% include "server/templates/script/saving.js" %}

{% include "server/templates/script/sentence.js" %}

{% include "server/templates/script/map.js" %}

const controlsPanel = document.querySelector("#controls");
const screenPanel = document.querySelector("#screen");
const downloadPanel = document.querySelector("#download");
const findForm = document.querySelector("#find");

const SCREENS = ["discover", "ranking", "word", "map", "lines", "text", "review", "collocates"];
const FILE_NAME = /^\w+\.\w+$/;
const CHART_WIDTHS = { least: 280, most: 1200 };
const MIDDLE = 1; // of a mouse's buttons
const MOST_STRETCH = 0.15;
const RESIZE_PAUSE = 250; // milliseconds

function placeOf(link) {
  const fields = link.replace(/^#/, "");
  // A bare word, as in #wire, is that word's screen.
  const isBareWord = fields && !fields.includes("=");
  return new URLSearchParams(isBareWord ? `screen=word&word=${fields}` : fields);
}

function currentPlace() {
  const place = placeOf(location.hash);
  place.set("width", Math.min(Math.max(screenPanel.clientWidth, CHART_WIDTHS.least), CHART_WIDTHS.most));
  return place;
}

function goTo(place) {
  if (`#${place}` === location.hash) {
    showPlace(); // setting the same hash would fire no event
  } else {
    location.hash = place;
  }
}

// Return a field that serves only once, and take it out of the address and the history.
function takeFromAddress(name) {
  const place = placeOf(location.hash);
  const value = place.get(name);
  if (value !== null) {
    place.delete(name);
    history.replaceState(null, "", `#${place}`);
  }
  return value;
}

let drawn = new URLSearchParams(); // the place on the screen

async function showPlace({ takesFocus = true } = {}) {
  remember();
  shownAddress = null;
  const token = takeFromAddress("token"); // as `polyseme serve` prints it
  const file = takeFromAddress("download"); // a file's link that was opened in a new tab
  if (token) {
    keepToken(token);
  }
  const address = location.hash;
  const place = currentPlace();
  const screen = place.get("screen") ?? "discover";
  if (place.get("screen") !== drawn.get("screen") && !unsaved.length) {
    undoable.length = 0;
    savePanel.replaceChildren();
  }
  drawn = place;
  downloadPanel.replaceChildren();
  if (FILE_NAME.test(file)) {
    const name = place.has("word") ? `${place.get("word")}-${file}` : file;
    download(downloadPanel, `explorer/download/${file}?${place}`, name);
  }
  ownSentence.hidden = screen !== "sentence";

  const controls = load(controlsPanel, "controls", place).then((hasLoaded) => {
    document.title = controlsPanel.querySelector("[data-title]")?.dataset.title ?? "Polyseme";
    if (hasLoaded && takesFocus) {
      controlsPanel.querySelector("h1").focus({ preventScroll: true });
    }
  });
  empty(screenPanel);
  scrollTo(0, 0);
  if (screen === "sentence") {
    tokenList.children[sessionStorage.chosenWord]?.click();
  } else if (SCREENS.includes(screen)) {
    await load(screenPanel, screen, place);
  }
  await controls;
  if (address === location.hash) {
    recall();
  }
}

// Fetch the screen again, and leave the reader where they are.
async function redraw() {
  drawn = currentPlace();
  const screen = drawn.get("screen") ?? "discover";
  const focused = document.activeElement.id;
  remember();
  if (SCREENS.includes(screen) && (await load(screenPanel, screen, drawn, { beforeFilling: remember }))) {
    recall();
    document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

// Return the place that a form leads to: its own link, with the form's fields in it.
function placeFromForm(form, link) {
  const place = placeOf(link);
  const fields = [...form.elements].filter((field) => field.name);
  for (const field of fields) {
    place.delete(field.name);
  }
  for (const field of fields) {
    const value = field.type === "checkbox" ? String(field.checked) : field.value.trim();
    if (value) {
      place.append(field.name, value);
    }
  }
  return place;
}

// Of a pair of fields, both are filled or neither is.
document.addEventListener("input", () => {
  const pair = [...controlsPanel.querySelectorAll("[data-paired]")];
  pair.forEach((field) => (field.required = pair.some((each) => each.value.trim())));
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  for (const field of form.querySelectorAll("input[required]")) {
    field.value = field.value.trim(); // spaces alone are no value
  }
  if (!form.reportValidity()) {
    return;
  }
  if (form.dataset.write) {
    edit(form);
  } else if (form === unlockForm) {
    if (keepToken(form.token.value)) {
      showPlace();
    }
  } else if (form === findForm) {
    const link = controlsPanel.querySelector("[data-word-link]")?.dataset.wordLink;
    goTo(placeFromForm(form, link ?? "#screen=word"));
    form.reset();
  } else {
    goTo(placeFromForm(form, form.dataset.link));
  }
});

function downloadIfAsked(event) {
  const fileLink = event.target.closest("a[download]");
  if (fileLink) {
    event.preventDefault(); // a plain link would send no token
    download(downloadPanel, fileLink.getAttribute("href"), fileLink.download);
  }
}

document.addEventListener("click", downloadIfAsked);
document.addEventListener("auxclick", (event) => event.button === MIDDLE && downloadIfAsked(event));

// Charts are drawn for the screen's width, and their labels would shrink with them.
function redrawIfResized() {
  const ratio = currentPlace().get("width") / drawn.get("width");
  if (screenPanel.querySelector("svg") && Math.abs(ratio - 1) > MOST_STRETCH) {
    redraw();
  }
}

let resizeTimer;
window.addEventListener("resize", () => {
  clearTimeout(resizeTimer);
  resizeTimer = setTimeout(redrawIfResized, RESIZE_PAUSE);
});

window.addEventListener("hashchange", () => showPlace());
showPlace({ takesFocus: false });
