// Hides the rows that the search and the lists leave out. The address holds the filters, as in
// #search=rank&show=fail, so that Back, reloading and a copied link all show the same rows.
"use strict";
const MOST_OPENED = 12;
const controls = [...document.querySelectorAll(".filters [id]:is(input, select)")];
const [search, ...lists] = controls;
const firstValues = controls.map((control) => control.value);
const rows = [...document.querySelectorAll("[data-is]")];
const clauses = [...document.querySelectorAll(".clause")];
const texts = new Map();

// With a space between elements, so that words of neighbouring cells do not run together.
function textOf(element) {
  if (!texts.has(element)) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    let text = "";
    while (walker.nextNode()) text += walker.currentNode.data + " ";
    texts.set(element, text);
  }
  return texts.get(element);
}

// A word may hold * and ?, and matches its other endings. §1 matches §1.2, but not §10.
function patternFor(word) {
  const stem = word.replace(/^([a-z]{4,}?)(ments?|ations?|ions?|ing|ed|es|e|s)$/, "$1");
  const literal = stem.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  const pattern = literal.replace(/^\*+/, "").replace(/\*+/g, "\\S*").replace(/\?/g, "\\S");
  return new RegExp(word.startsWith("§") && /\d$/.test(word) ? pattern + "(?!\\d)" : pattern, "i");
}

function applyFilters() {
  const words = search.value.toLowerCase().replace(/§\s+/g, "§").split(/[\s,"']+/);
  const patterns = words.filter(Boolean).map(patternFor);
  const filled = new Set();
  let [found, shown] = [0, 0];
  for (const row of rows) {
    const clause = row.closest(".clause");
    const isFound = patterns.every((p) => p.test(textOf(row)) || p.test(textOf(clause.firstElementChild)));
    const tags = row.dataset.is.split(" ");
    row.hidden = !isFound || lists.some((list) => list.value && !tags.includes(list.value));
    found += isFound;
    shown += !row.hidden;
    if (!row.hidden) filled.add(clause);
  }
  for (const clause of clauses) {
    clause.hidden = !filled.has(clause);
    clause.open = shown <= MOST_OPENED;
  }
  const count = document.getElementById("count");
  const elsewhere = document.getElementById("elsewhere");
  count.textContent = `${shown} ${count.dataset.noun}${shown === 1 ? "" : "s"}`;
  document.getElementById("nothing").hidden = shown > 0;
  elsewhere.hidden = found === 0;
  elsewhere.hash = new URLSearchParams({ search: search.value });
  elsewhere.textContent = `Clear the lists, and show the ${found} that they hide.`;
}

// The page's first choice holds only until something is asked for. #p64.tensor.rank opens that clause.
function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const linked = document.getElementById(location.hash.slice(1))?.closest(".clause");
  controls.forEach((control, i) => {
    const value = asked.get(control.id) ?? (location.hash.length > 1 ? "" : firstValues[i]);
    if (control.value !== value) control.value = value;
  });
  for (const list of lists) if (list.selectedIndex < 0) list.value = "";
  applyFilters();
  if (linked) linked.open = true;
  return linked ?? search;
}

for (const control of controls) {
  control.addEventListener(control === search ? "input" : "change", () => {
    const asked = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
    if (control === search && !control.value) asked.delete(control.id);
    else asked.set(control.id, control.value);
    history.replaceState(null, "", "#" + asked);
    followAddress();
  });
}
for (const event of ["hashchange", "pageshow"]) {
  addEventListener(event, () => {
    const target = followAddress();
    if (location.hash.length > 1) target.scrollIntoView();
  });
}
