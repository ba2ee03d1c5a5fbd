// Buttons that show one panel at a time. Each holds the keys of the address that open it.

function showTabs({ lineage }) {
  const now = { mean: openMean(), task: lineage?.place.task ?? address.task, labels: address.labels };
  for (const tabs of document.querySelectorAll(".tabs")) {
    const buttons = [...tabs.querySelectorAll(":scope > .choices button")];
    const panels = tabs.querySelectorAll(":scope > .panel");
    const fitting = (key) => buttons.find(({ dataset }) => {
      const place = JSON.parse(dataset.place);
      return key in place && Object.keys(place).every((each) => place[each] === now[each]);
    });
    const open = fitting("mean") ?? fitting("labels") ?? fitting("task") ?? buttons[0];
    for (const [n, each] of buttons.entries()) {
      each.setAttribute("aria-pressed", each === open);
      panels[n].hidden = each !== open;
    }
  }
}

// The same agent on another task, where it plays that one.
function toTask(task) {
  const { place } = locate(requested(CHOSEN)).lineage ?? {};
  if (!task || task === place?.task) return {};
  const wanted = [{ ...place, task }, { agent: place?.agent, task }, { task }];
  const lineage = wanted.map((keys) => index.lineages.find((each) => isNamedBy(each, keys))).find(Boolean);
  return lineage ? toLineage(CHOSEN, lineage, address.checkpoint) : {};
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".tabs > .choices button")) return;
  const place = JSON.parse(target.dataset.place);
  change({ ...toTask(place.task), mean: null, labels: null, ...place }, target);
});
