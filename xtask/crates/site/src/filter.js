// Hides the items that the search or a filter rules out. The address keeps the choice, so that it can be shared.
const form = document.querySelector("form.filters");
const fields = [...form.querySelectorAll("input, select")];
const items = entries("[data-item]");
// These aren't counted, and no filter applies to them: the operators that are missing, and the shared messages.
const asides = entries("[data-aside]");

function entries(selector) {
  return [...document.querySelectorAll(selector)].map((element) => ({
    element,
    values: JSON.parse(element.dataset.item ?? "[]"),
    name: (element.matches(".name") ? element : element.querySelector(".name"))?.textContent.toLowerCase(),
    text: searchable(element),
  }));
}

// Cells are kept apart. Source files, conditions and what many rows share are left out.
function searchable(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const parts = [];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.closest(".place, .condition, .shared")) parts.push(walker.currentNode.data);
  }
  return parts.join(" ").toLowerCase();
}

// Lists of words, of which an entry must have all of one. Commas separate them, and so do spaces between names.
function alternatives(search) {
  const all = [...items, ...asides];
  const isName = (word) => all.some(({ name }) => name === word);
  const isFound = (words) => all.some(({ text }) => words.every((word) => text.includes(word)));

  return search.toLowerCase().split(",").flatMap((part) => {
    const words = part.split(/\s+/).filter(Boolean);
    const areApart = words.every(isName) || (words.some(isName) && !isFound(words) && words.every((word) => all.some(({ name }) => name?.includes(word))));
    return areApart ? words.map((word) => [word]) : [words];
  });
}

function apply() {
  const [search, ...filters] = fields;
  const searches = alternatives(search.value);
  const wanted = filters.filter((field) => field.value).map((field) => `${field.name}=${field.value}`);
  const isMatch = (text) => !searches.length || searches.some((words) => words.every((word) => text.includes(word)));

  for (const { element, values, text } of [...items, ...asides]) {
    element.hidden = !isMatch(text) || !wanted.every((value) => values.includes(value));
  }
  for (const group of document.querySelectorAll("[data-group]")) {
    group.hidden = !group.querySelector(":is([data-item], [data-aside]):not([hidden])");
  }
  document.body.classList.toggle("searching", searches.length > 0);

  const output = form.querySelector("output");
  const shown = items.filter(({ element }) => !element.hidden).length;
  const all = `${items.length} ${output.dataset.noun}${items.length === 1 ? "" : "s"}`;
  output.value = shown === items.length ? all : `${shown} of ${all}`;
  document.getElementById("nothing").hidden = shown > 0 || asides.some(({ element }) => !element.hidden);
}

function restore() {
  const stored = new URLSearchParams(location.search);
  for (const field of fields) {
    const value = stored.get(field.name) ?? "";
    field.value = !field.options || [...field.options].some((option) => option.value === value) ? value : "";
  }
  apply();
}

form.onsubmit = (event) => event.preventDefault();
form.oninput = () => {
  apply();
  const selected = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
  history.replaceState(null, "", `?${new URLSearchParams(selected)}`);
};
window.onpopstate = restore;

form.hidden = false;
restore();
