// Writing to the store. A change waits in line until it is saved or refused, so none is lost.

const savePanel = document.querySelector("#saving");
const BAD_REQUESTS = [400, 404, 422]; // which would fail again

const unsaved = []; // each has a `route`, a `body`, and what to do when it is `done`
const undoable = [];
let saving = Promise.resolve();

function save(...changes) {
  unsaved.push(...changes);
  savePanel.ariaBusy = "true";
  saving = saving.then(saveInOrder);
}

async function saveInOrder() {
  savePanel.ariaBusy = "true";
  while (unsaved.length) {
    savePanel.replaceChildren("Saving…");
    const { content, problem, status } = await ask(unsaved[0].route, unsaved[0].body);
    if (content) {
      await unsaved.shift().done();
    } else if (BAD_REQUESTS.includes(status)) {
      unsaved.shift();
      savePanel.replaceChildren(failure(`Not saved. ${problem}`));
      break;
    } else {
      const waiting = unsaved.length === 1 ? "1 change waits" : `${unsaved.length} changes wait`;
      savePanel.replaceChildren(failure(`${waiting} in this tab. ${problem ?? ""}`, () => save()));
      break;
    }
  }
  savePanel.ariaBusy = null;
}

async function showSaved(text) {
  await redraw();
  savePanel.replaceChildren(text);
  if (undoable.length) {
    const undo = newButton("Undo", () => savePanel.ariaBusy || save(undoable.pop()));
    undo.setAttribute("aria-keyshortcuts", "u");
    savePanel.append(" ", undo);
  }
}

// Give a line the sense of the button or option that was chosen.
function label({ id, corpus, label: before }, chosen) {
  const isNew = "isNew" in chosen.dataset;
  const sense = isNew ? prompt("What is the new sense called?")?.trim() : chosen.value;
  const change = (name, done) => ({ route: "label", body: { senses: { [id]: name || null }, corpus }, done });
  if (sense || !isNew) {
    save(change(sense, () => {
      undoable.push(change(before, () => showSaved("Undone.")));
      return showSaved(sense ? `Saved as “${sense}”.` : "The label is removed.");
    }));
  }
}

// Name, merge or split senses.
function edit(form) {
  const body = JSON.parse(form.dataset.body);
  for (const { name, value, dataset } of [...form.elements].filter((field) => field.value.trim())) {
    if (dataset.key) {
      body[name] = { ...body[name], [dataset.key]: value };
    } else {
      body[name] = Array.isArray(body[name]) ? [...body[name], value] : value;
    }
  }
  const address = location.hash;
  async function done() {
    undoable.length = 0; // the labels' names may have changed
    form.reset();
    if (form.dataset.link && address === location.hash && placeOf(address).has("senses")) {
      remember();
      goTo(placeOf(form.dataset.link));
      savePanel.replaceChildren("Saved.");
    } else {
      await showSaved("Saved.");
    }
  }
  save({ route: form.dataset.write, body, done });
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("select[data-id]")) {
    label(target.dataset, target.selectedOptions[0]);
    target.selectedIndex = 0;
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".answers button");
  // Until the next line shows, another answer would overwrite the last.
  if (button && !savePanel.ariaBusy) {
    label(button.closest("[data-id]").dataset, button);
  }
});

document.addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
  if (isPlain && event.target.matches("select[data-id]") && /^(Arrow|Page|Home|End|.$)/.test(event.key)) {
    event.preventDefault(); // a closed list would take its next sense, and save that
    event.target.showPicker?.();
  } else if (isPlain && !event.repeat && !event.target.matches("input, textarea, select")) {
    document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}" i]`)?.click();
  }
});

window.addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());
