// What an address does not hold, for Back, a reload and a redrawn screen. It goes with the tab.

const LANDMARKS = "h2, h3, figure, blockquote, tr, summary";
let shownAddress = null; // while a screen is loading

// The place is kept as a landmark's, since a turned phone moves everything.
function remember() {
  const tops = all(LANDMARKS).map((each) => each.getBoundingClientRect().top);
  const landmark = scrollY ? tops.findIndex((top, index) => top > 0 || index === tops.length - 1) : -1;
  if (shownAddress !== null) {
    sessionStorage[`#${shownAddress}`] = JSON.stringify({
      landmark,
      top: tops[landmark],
      open: all("details[open]").map((each) => each.id),
      typed: all("[data-kept]").map((field) => [field.id, field.value]),
    });
  }
}

function recall() {
  shownAddress = location.hash;
  const { landmark, top, open = [], typed = [] } = JSON.parse(sessionStorage[`#${shownAddress}`] ?? "{}");
  for (const id of open) {
    document.getElementById(id)?.toggleAttribute("open", true);
  }
  for (const [id, value] of typed) {
    Object.assign(document.getElementById(id) ?? {}, { value });
  }
  if (all(LANDMARKS)[landmark]) {
    scrollBy(0, all(LANDMARKS)[landmark].getBoundingClientRect().top - top);
  } else {
    // The text before a line can fill the window.
    document.querySelector("#screen > .passage mark")?.scrollIntoView({ block: "center" });
  }
}

function all(selector) {
  return [...document.querySelectorAll(selector)];
}

history.scrollRestoration = "manual";
window.addEventListener("pagehide", remember);
