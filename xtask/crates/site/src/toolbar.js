"use strict";
// What each page with a search has: `/` leads there, and nothing scrolls to where the toolbar covers it.
{
  const toolbar = document.querySelector(".toolbar");
  const search = toolbar.querySelector("input");

  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === search) return;
    event.preventDefault();
    search.focus();
  });

  new ResizeObserver(() => {
    const height = getComputedStyle(toolbar).position === "sticky" ? toolbar.offsetHeight : 0;
    document.documentElement.style.setProperty("--toolbar", `${height}px`);
  }).observe(toolbar);
}
