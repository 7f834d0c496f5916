"use strict";
// The page reads well without this script, which adds links, sorting, search and the class switch.
const all = (selector) => [...document.querySelectorAll(selector)];
const table = document.querySelector(".forest tbody");
const search = document.getElementById("search");
const classSwitch = document.getElementById("class");

function showClass(index) {
  classSwitch.value = index;
  for (const part of all("[data-class]")) {
    part.classList.toggle("other-class", part.dataset.class !== index);
  }
}

function showMatches() {
  const wanted = search.value.trim().toLowerCase();
  for (const row of table.rows) row.hidden = !row.dataset.name.toLowerCase().includes(wanted);
  document.getElementById("no-match").hidden = [...table.rows].some((row) => !row.hidden);
}

function sortBy(heading) {
  const key = heading.dataset.sort;
  const was = heading.getAttribute("aria-sort");
  const ascending = was ? was === "descending" : key === "name";
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const compare = key === "name" ? byName : (a, b) => a - b;
  const rows = [...table.rows];
  rows.sort((a, b) => compare(a.dataset[key], b.dataset[key]) * (ascending ? 1 : -1));
  table.append(...rows);
  for (const other of all("[data-sort]")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

// MLflow shows the page in a sandboxed frame, where following an anchor does not work.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  if (link.dataset.opens) showClass(link.dataset.opens);
  const target = document.getElementById(link.getAttribute("href").slice(1));
  const margin = parseFloat(getComputedStyle(target).scrollMarginTop);
  // Unlike scrollIntoView, this leaves the page around the frame where it is.
  window.scrollBy(0, target.getBoundingClientRect().top - margin);
  target.tabIndex = -1;
  target.style.outline = "none";
  target.focus({ preventScroll: true });
});

for (const heading of all("[data-sort]")) {
  heading.tabIndex = 0;
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}

search.hidden = false;
search.addEventListener("input", showMatches);

if (classSwitch) {
  classSwitch.parentElement.hidden = false;
  classSwitch.addEventListener("change", () => showClass(classSwitch.value));
  showClass(classSwitch.value);
}
