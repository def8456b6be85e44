const search = document.querySelector("#search"), kind = document.querySelector("#kind");
function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const row of document.querySelectorAll("tbody tr")) {
    const text = row.textContent.toLowerCase();
    row.hidden = !row.dataset.kinds.includes(kind.value) || !words.every(word => text.includes(word));
  }
}
search.addEventListener("input", filter);
kind.addEventListener("change", filter);
