// Tries the controls of every table and figure on the page, and lists those that are missing or do nothing.
async () => {
  document.querySelectorAll("details").forEach(part => { part.open = true; });
  await new Promise(done => setTimeout(done));  // a case gets its controls once it is open
  const faults = [], saved = [];
  URL.createObjectURL = blob => { saved.push(blob); return "#"; };
  HTMLAnchorElement.prototype.click = () => {};
  const savedBy = (tools, label) => {
    [...tools.querySelectorAll(":scope > button, :scope > .tools > button")].find(button => button.textContent === label).click();
    return saved.pop().text();
  };

  for (const box of document.querySelectorAll(".scroll")) {
    const name = box.getAttribute("aria-label"), body = box.querySelector("tbody"), rows = [...body.rows];
    let tools = box;
    while (!tools.matches(".tools")) tools = tools.nextElementSibling;
    const lines = (await savedBy(tools, "Save CSV")).split("\r\n").length - 2;
    if (lines !== rows.length) faults.push(`${name}: ${lines} of ${rows.length} rows are saved`);
    if (rows.length < 2) continue;

    const sort = box.querySelector("th button");
    const firsts = [1, 2, 3].map(() => { sort.click(); return body.rows[0]; });
    const varies = new Set(rows.map(row => row.cells[0].textContent)).size > 1;
    if (varies && firsts[0] === firsts[1]) faults.push(`${name} does not sort`);
    if (rows.some((row, place) => row !== body.rows[place])) faults.push(`${name} loses its own order`);
    if (rows.length < 6) continue;

    const filter = box.previousElementSibling.querySelector("input");
    const left = ["no-such-word", ""].map(value => {
      Object.assign(filter, {value}).dispatchEvent(new Event("input"));
      return rows.filter(row => !row.hidden).length;
    });
    if (left[0] !== 0 || left[1] !== rows.length) faults.push(`${name} does not filter`);
  }

  for (const figure of document.querySelectorAll("figure")) {
    const file = new DOMParser().parseFromString(await savedBy(figure, "Save SVG"), "image/svg+xml");
    const paths = figure.querySelectorAll(".panels path, .keys path").length;
    if (file.querySelectorAll("path").length !== paths) faults.push(`${figure.id} is not saved whole`);
  }
  return faults;
}
