"use strict";
// Hides the items that the search or a filter rules out. The address keeps the choice, so that it can be shared.
const form = document.querySelector("form.filters");
const fields = [...form.querySelectorAll("input, select")];
const items = [...document.querySelectorAll("[data-item]")].map((element) => ({
  element,
  values: JSON.parse(element.dataset.item),
  text: searchable(element),
}));

// Cells are kept apart, and the names of source files left out.
function searchable(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const parts = [];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.closest(".place")) parts.push(walker.currentNode.data);
  }
  return parts.join(" ").toLowerCase();
}

function apply() {
  const [search, ...filters] = fields;
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = filters.filter((field) => field.value).map((field) => `${field.name}=${field.value}`);
  for (const { element, values, text } of items) {
    element.hidden = !words.every((word) => text.includes(word)) || !wanted.every((value) => values.includes(value));
  }
  for (const group of document.querySelectorAll("[data-group]")) {
    group.hidden = !group.querySelector("[data-item]:not([hidden])");
  }
  for (const aside of document.querySelectorAll("[data-aside]")) {
    aside.hidden = wanted.length > 0 || !words.every((word) => aside.textContent.toLowerCase().includes(word));
  }
  const output = form.querySelector("output");
  const shown = items.filter(({ element }) => !element.hidden).length;
  const all = `${items.length} ${output.dataset.noun}${items.length === 1 ? "" : "s"}`;
  output.value = shown === items.length ? all : `${shown} of ${all}`;
}

form.onsubmit = (event) => event.preventDefault();
form.oninput = () => {
  apply();
  const chosen = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
  history.replaceState(null, "", `?${new URLSearchParams(chosen)}`);
};
document.onkeydown = (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === fields[0]) return;
  event.preventDefault();
  fields[0].focus();
};
for (const [name, value] of new URLSearchParams(location.search)) {
  const field = fields.find((field) => field.name === name);
  if (field && (!field.options || [...field.options].some((option) => option.value === value))) field.value = value;
}
form.hidden = false;
apply();
