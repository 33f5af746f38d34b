// An item has an op, a dtype and a subject. A group or a column is shown while any item in it is.
const bar = document.getElementById("filters");
const menus = [...bar.querySelectorAll("select")];
const items = [...document.querySelectorAll("[data-op]")];
const hasShownItem = (element) => element.querySelector("[data-op]:not([hidden])") !== null;

function filter() {
  const chosen = menus.filter((menu) => menu.value !== "");
  for (const item of items) item.hidden = chosen.some((menu) => item.dataset[menu.name] !== menu.value);
  for (const group of document.querySelectorAll(".group")) group.hidden = !hasShownItem(group);
  for (const table of document.querySelectorAll(".matrix")) {
    for (let column = 1; column < table.rows[0].cells.length; column++) {
      const cells = [...table.rows].map((row) => row.cells[column]);
      const isEmpty = !cells.some(hasShownItem);
      for (const cell of cells) cell.hidden = isEmpty;
    }
  }
  document.getElementById("no-match").hidden = chosen.length === 0 || hasShownItem(document);
  return chosen;
}

// The address holds the choice, so that a link can pass it on and Back can undo it.
function followAddress() {
  const asked = new URLSearchParams(location.search);
  for (const menu of menus) {
    menu.value = asked.get(menu.name) ?? "";
    if (menu.selectedIndex < 0) menu.value = "";
  }
  filter();
}

const sectionsFirst = [...document.querySelectorAll("section [data-op]"), ...items];
for (const menu of menus) {
  for (const value of new Set(sectionsFirst.map((item) => item.dataset[menu.name]))) menu.add(new Option(value, value));
}
bar.addEventListener("change", () => {
  const address = new URL(location.href);
  address.search = new URLSearchParams(filter().map((menu) => [menu.name, menu.value]));
  address.hash = "";
  history.pushState(null, "", address);
  scrollTo(0, 0);
});
addEventListener("popstate", followAddress);
followAddress();
bar.hidden = false;
new ResizeObserver(() => document.body.style.setProperty("--bar", `${bar.offsetHeight}px`)).observe(bar);
