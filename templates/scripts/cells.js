// Reading the cells of a table, which are written for people: see glmflow/report/numbers.py.
const NUMERAL = String.raw`[−-]?(?:∞|\d+(?:,\d{3})*(?:\.\d+)?(?:e[−-]?\d+)?)`;
const ONE_NUMBER = new RegExp(`^${NUMERAL}%?$`);
const INTERVAL = new RegExp(`^(${NUMERAL}) to (${NUMERAL})$`);
const OPENING_NUMBER = new RegExp(`^(?:(<|under|>|over|about) )?(${NUMERAL})`);

// The dash of what does not apply is as good as empty.
function textOf(cell) {
  const text = cell.textContent.replace(/\s+/g, " ").trim();
  return text === "–" ? "" : text;
}

// A name stays text, even if it is 007.
function holdsNumbers(cell) {
  return !cell.matches(".name, .text, .prose") && !cell.querySelector("code");
}

function plainNumeral(text) {
  return text.replaceAll("−", "-").replaceAll(",", "");
}

// The number to sort by, or NaN: an interval's lower end, and for "< 0.001" a little less than that.
function magnitude(cell) {
  const [, bound, numeral] = textOf(cell).match(OPENING_NUMBER) ?? [];
  if (!numeral || cell.querySelector("code")) return NaN;
  const nudge = {"<": -1e-9, under: -1e-9, ">": 1e-9, over: 1e-9}[bound] ?? 0;
  return Number(plainNumeral(numeral).replace("∞", "Infinity")) + nudge;
}
