"use strict";

/**
 * Lets a table of differences be searched, and narrowed to one kind of change.
 * @param {Element} section
 */
function addSearch(section) {
  const controls = /** @type {HTMLElement} */ (section.querySelector(".controls"));
  const search = /** @type {HTMLInputElement} */ (section.querySelector("input"));
  const kind = /** @type {HTMLSelectElement} */ (section.querySelector("select"));
  const count = /** @type {HTMLOutputElement} */ (section.querySelector("output"));
  const body = /** @type {HTMLTableSectionElement} */ (section.querySelector("tbody"));
  const rows = Array.from(body.rows, (row) => ({ row, text: (row.textContent ?? "").toLowerCase() }));

  function update() {
    const words = search.value.toLowerCase().split(/\s+/);
    let shown = 0;
    for (const { row, text } of rows) {
      const fits = (kind.value === "" || row.className === kind.value) && words.every((word) => text.includes(word));
      row.hidden = !fits;
      shown += Number(fits);
    }
    count.value = `${shown} of ${rows.length} listed rows`;
  }

  controls.addEventListener("input", update);
  controls.hidden = false;
  update();
}

document.querySelectorAll(".differences").forEach(addSearch);

addEventListener("beforeprint", () => {
  for (const table of document.querySelectorAll("details")) {
    table.open = true;
  }
});
