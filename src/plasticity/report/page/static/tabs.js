// Buttons that show one panel at a time. All sections that have a title follow a choice of it.

const chosenTabs = new Map();

function showTabs(root) {
  for (const tabs of root.querySelectorAll(".tabs")) {
    const buttons = [...tabs.querySelectorAll(":scope > .choices button")];
    const panels = tabs.querySelectorAll(":scope > .panel");
    const chosen = buttons.find((button) => button.textContent === chosenTabs.get(tabs.dataset.tabs));
    for (const [n, button] of chosen ? buttons.entries() : []) {
      button.setAttribute("aria-pressed", button === chosen);
      panels[n].hidden = button !== chosen;
    }
  }
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".choices button")) return;
  for (const button of document.querySelectorAll(".choices button")) {
    if (button.textContent === target.textContent) chosenTabs.set(button.closest(".tabs").dataset.tabs, button.textContent);
  }
  // Sections above may change their height, and the button should stay under the pointer.
  const { top } = target.getBoundingClientRect();
  showTabs(document);
  scrollBy({ top: target.getBoundingClientRect().top - top, behavior: "instant" });
});
