// Dragging a box on the map

const LEAST_DRAG = 5; // pixels

// Return the map's own coordinates of a pointer.
function onMap(panel, event) {
  const [left, right, bottom, top] = panel.dataset.limits.split(" ").map(Number);
  const box = panel.getBoundingClientRect();
  return {
    x: left + ((event.clientX - box.left) / box.width) * (right - left),
    y: top - ((event.clientY - box.top) / box.height) * (top - bottom),
  };
}

function listLinesBetween(first, second) {
  const ascending = (a, b) => a - b;
  const sides = [...[first.x, second.x].sort(ascending), ...[first.y, second.y].sort(ascending)];
  const form = document.querySelector("#box");
  sides.forEach((side, place) => (form.box[place].value = side.toPrecision(4)));
  form.requestSubmit();
}

document.addEventListener("pointerdown", (start) => {
  const chart = start.target.closest(".map svg");
  if (!chart || start.target.closest("a")) {
    return;
  }
  start.preventDefault();
  const panel = chart.querySelector("[data-limits]");
  const outline = document.createElement("div");
  outline.className = "outline";
  document.body.append(outline);

  const drag = new AbortController();
  const during = { signal: drag.signal };
  drag.signal.addEventListener("abort", () => outline.remove());
  document.addEventListener("pointercancel", () => drag.abort(), during);
  document.addEventListener("pointermove", (now) => {
    outline.style.left = `${Math.min(start.clientX, now.clientX)}px`;
    outline.style.top = `${Math.min(start.clientY, now.clientY)}px`;
    outline.style.width = `${Math.abs(start.clientX - now.clientX)}px`;
    outline.style.height = `${Math.abs(start.clientY - now.clientY)}px`;
  }, during);
  document.addEventListener("pointerup", (end) => {
    drag.abort();
    if (Math.hypot(end.clientX - start.clientX, end.clientY - start.clientY) >= LEAST_DRAG) {
      listLinesBetween(onMap(panel, start), onMap(panel, end));
    }
  }, during);
});
