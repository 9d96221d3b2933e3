// A table as a spreadsheet or a word processor takes it: numbers as numbers, and all else as text.
const STARTS_A_FORMULA = /^[=+\-@＝＋－＠]./;  // as in glmflow/results/csv_files.py

function exportedCell(text, mayBeNumber) {
  const isNumber = mayBeNumber && ONE_NUMBER.test(text) && !text.includes("∞");
  if (isNumber) return {text: plainNumeral(text), isNumber};
  return {text: STARTS_A_FORMULA.test(text) ? ` ${text}` : text, isNumber};
}

// The header, and the rows that are shown, in the order shown.
function exportedRows(table) {
  return [...table.rows].filter(row => !row.hidden).map(row => [...row.cells].map(cell => {
    const mayBeNumber = cell.tagName === "TD" && holdsNumbers(cell);
    return {...exportedCell(textOf(cell), mayBeNumber), ends: mayBeNumber && textOf(cell).match(INTERVAL)};
  }));
}

// A column of intervals becomes two of numbers, to compute with.
function withIntervalsSplit([header, ...rows]) {
  const isSplit = header.map((_, column) => rows.some(row => row[column]?.ends));
  const names = cell => ["lower", "upper"].map(end => ({text: `${cell.text}, ${end}`}));
  const ends = cell => cell.ends ? cell.ends.slice(1).map(end => exportedCell(end, true)) : [cell, {text: ""}];
  const split = (row, inTwo) => row.flatMap((cell, column) => isSplit[column] ? inTwo(cell) : cell);
  return [split(header, names), ...rows.map(row => split(row, ends))];
}

function delimited(rows, delimiter, needsQuotes) {
  const field = cell => needsQuotes(cell) ? `"${cell.text.replaceAll('"', '""')}"` : cell.text;
  return rows.map(row => row.map(field).join(delimiter) + "\r\n").join("");
}

// Word keeps only inline styles. Excel and LibreOffice each have a mark for text, lest "1-2" become a date.
function asHtml(rows) {
  const table = element("table");
  table.setAttribute("style", "border-collapse:collapse");
  const sides = rows[0].map((_, column) => rows.some(row => row[column]?.isNumber) ? "right" : "left");
  rows.forEach((row, place) => {
    const line = table.insertRow();
    for (const {text, isNumber} of row) {
      const cell = line.appendChild(element(place ? "td" : "th", {}, text.replace(/^ /, "\u00a0")));
      const styles = ["padding:2pt 6pt"];
      if (place === 0) styles.push("border-top:1pt solid");
      if (place === 0 || place === rows.length - 1) styles.push("border-bottom:1pt solid");
      if (!isNumber) styles.push('mso-number-format:"\\@"');
      if (!isNumber) cell.setAttribute("sdnum", "1033;0;@");
      cell.setAttribute("style", styles.join(";"));
      cell.align = sides[cell.cellIndex];
    }
  });
  return `<meta charset="utf-8">${table.outerHTML}`;
}

function copyTable(table) {
  const rows = exportedRows(table);
  const tabbed = delimited(rows, "\t", cell => cell.text.includes('"'));
  return copy({
    "text/plain": new Blob([tabbed], {type: "text/plain"}),
    "text/html": new Blob([asHtml(rows)], {type: "text/html"}),
  });
}

// Without the byte order mark, Excel reads the file in the system's own code page.
function saveTable(table, label) {
  const text = delimited(withIntervalsSplit(exportedRows(table)), ",", cell => cell.text && !cell.isNumber);
  save(new Blob(["\ufeff", text], {type: "text/csv"}), fileName(table, label, "csv"));
}
