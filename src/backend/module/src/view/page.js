// A value or a block is marked wherever it is named, together with the source of its definition.
// A source line is marked together with all that came from it.
let current = null;

function mark(selector) {
  for (const element of document.querySelectorAll(selector)) element.classList.add("marked");
}

document.querySelector("main").addEventListener("click", ({ target }) => {
  const id = target.dataset.id;
  const line = target.closest(".source")?.dataset.line;
  const chosen = id ?? line;
  if (chosen === undefined) return;
  for (const element of document.querySelectorAll(".marked")) element.classList.remove("marked");
  current = chosen === current ? null : chosen;
  if (current === null) return;
  if (line !== undefined) return mark(`[data-line="${line}"]`);
  mark(`[data-id="${id}"]`);
  for (const link of document.querySelectorAll(`[data-id="${id}"]`)) {
    if (!link.nextSibling?.textContent.startsWith(" = ")) continue;
    link.parentElement.classList.add("marked");
    mark(`.source[data-line="${link.parentElement.dataset.line}"]`);
  }
});
