// Sorting and filtering, and the buttons under each table.
const FEWEST_FILTERED = 6;  // fewer rows are read at a glance
const NEXT_ORDER = {none: "ascending", ascending: "descending", descending: "none"};
const alphabet = new Intl.Collator(undefined, {numeric: true});

function equipTable(box) {
  const table = box.querySelector("table");
  if (!table?.tHead || !table.tBodies.length) return;
  const label = box.getAttribute("aria-label") ?? "Table";
  const rows = [...table.tBodies[0].rows];
  if (rows.length > 1) addSorting(table, rows);
  if (rows.length >= FEWEST_FILTERED) box.before(rowFilter(rows, label));
  const last = box.nextElementSibling?.matches(".notes") ? box.nextElementSibling : box;
  last.after(toolbar(label, {"Copy table": () => copyTable(table), "Save CSV": () => saveTable(table, label)}));
}

function addSorting(table, rows) {
  const headers = [...table.tHead.rows[0].cells];
  for (const header of headers.filter(textOf)) {
    const control = button("", () => {
      const order = NEXT_ORDER[header.getAttribute("aria-sort") ?? "none"];
      headers.forEach(other => other.removeAttribute("aria-sort"));
      if (order !== "none") header.setAttribute("aria-sort", order);
      table.tBodies[0].append(...order === "none" ? rows : sortedRows(rows, header.cellIndex, order));
    });
    control.title = "Sort by this column";
    control.append(...header.childNodes);
    header.append(control);
  }
  table.classList.add("sortable");
}

// Numbers, then words, then blanks, in either direction. Ties keep the table's own order.
function sortedRows(rows, column, order) {
  const sign = order === "ascending" ? 1 : -1;
  const keyed = rows.map(row => {
    const cell = row.cells[column];
    const number = magnitude(cell);
    const text = textOf(cell);
    return {row, text, number, kind: !text ? 2 : Number.isNaN(number) ? 1 : 0};
  });
  const within = (a, b) => a.number - b.number || alphabet.compare(a.text, b.text);
  return keyed.sort((a, b) => a.kind - b.kind || sign * within(a, b)).map(({row}) => row);
}

// Keeps the rows that hold every word typed.
function rowFilter(rows, label) {
  const searchable = text => text.toLowerCase().replaceAll("−", "-");
  const count = element("span", {role: "status"});
  const input = element("input", {type: "search", placeholder: "Filter rows", ariaLabel: `Filter rows: ${label}`});
  const showCount = () => {
    const shown = rows.filter(row => !row.hidden).length;
    count.textContent = `${shown < rows.length ? `${shown} of ` : ""}${rows.length.toLocaleString("en")} rows`;
  };
  let texts;
  input.oninput = () => {
    texts ??= rows.map(row => searchable([...row.cells].map(textOf).join(" ")));
    const words = searchable(input.value).split(/\s+/);
    rows.forEach((row, place) => { row.hidden = !words.every(word => texts[place].includes(word)); });
    showCount();
  };
  showCount();
  return element("div", {className: "tools filter"}, input, count);
}
