"use strict";
const [search, show, profile] = ["search", "show", "profile"].map((id) => document.getElementById(id));
const MOST_OPENED = 12;

function isShown(row, clauseText, words) {
  const text = clauseText + row.textContent.toLowerCase();
  return (
    (show.value === "" || row.dataset.is.split(" ").includes(show.value)) &&
    (profile.value === "" || row.dataset.profile === profile.value) &&
    words.every((word) => text.includes(word))
  );
}

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/);
  const clauses = [...document.querySelectorAll(".clause")];
  let cases = 0;
  for (const clause of clauses) {
    const clauseText = clause.firstElementChild.textContent.toLowerCase();
    const rows = [...clause.querySelectorAll(".case")];
    for (const row of rows) row.hidden = !isShown(row, clauseText, words);
    const shown = rows.filter((row) => !row.hidden).length;
    clause.hidden = shown === 0;
    cases += shown;
  }
  for (const clause of clauses) clause.open = cases <= MOST_OPENED;
  document.getElementById("count").textContent = `${cases} ${cases === 1 ? "case" : "cases"}`;
  document.getElementById("nothing").hidden = cases > 0;
}

for (const control of [search, show, profile]) control.addEventListener("input", applyFilters);
for (const link of document.querySelectorAll("#profiles a")) {
  link.addEventListener("click", () => {
    profile.value = link.textContent;
    search.value = show.value = "";
    applyFilters();
  });
}
applyFilters();

// report.html#p64.tensor.rank opens that clause.
const linked = document.getElementById(location.hash.slice(1));
if (linked && linked.matches(".clause")) {
  if (linked.hidden) show.value = "";
  applyFilters();
  linked.open = true;
}
