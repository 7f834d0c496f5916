"use strict";
// The page reads well without this script, which adds links, sorting, search and the class switch.
const all = (selector) => [...document.querySelectorAll(selector)];
const search = document.getElementById("search");
const classSwitch = document.getElementById("class");

// The history alone holds the class, so that the switch and the figures never part company.
function showClass() {
  if (!classSwitch) return;
  classSwitch.value = history.state?.shown ?? "0";
  for (const part of all("[data-class]")) {
    part.classList.toggle("other-class", part.dataset.class !== classSwitch.value);
  }
}

function showMatches() {
  const wanted = search.value.trim().toLowerCase();
  for (const row of all("[data-name]")) {
    row.classList.toggle("no-match", !row.dataset.name.toLowerCase().includes(wanted));
  }
  document.getElementById("no-match").hidden = all("[data-name]:not(.no-match)").length > 0;
}

function sortBy(heading) {
  const key = heading.dataset.sort;
  const was = heading.getAttribute("aria-sort");
  const ascending = was ? was === "descending" : key === "name";
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const compare = key === "name" ? byName : (a, b) => a - b;
  for (const body of all(".forest tbody")) {
    const rows = [...body.rows];
    rows.sort((a, b) => compare(a.dataset[key], b.dataset[key]) * (ascending ? 1 : -1));
    body.append(...rows);
  }
  for (const each of all("[data-sort]")) {
    each.ariaSort = each.dataset.sort !== key ? null : ascending ? "ascending" : "descending";
  }
}

// MLflow shows the page in a sandboxed frame, where following an anchor does not work.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  history.pushState({ shown: link.dataset.opens ?? classSwitch?.value }, "");
  showClass();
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
window.addEventListener("popstate", showClass);
window.addEventListener("beforeprint", () => all(".more").forEach((more) => (more.open = true)));

if (classSwitch) {
  document.body.classList.add("switching");
  classSwitch.parentElement.hidden = false;
  classSwitch.addEventListener("change", () => {
    history.replaceState({ shown: classSwitch.value }, "");
    showClass();
  });
  showClass();
}
