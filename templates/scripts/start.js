// A page may hold thousands of cases, so each gets its buttons when it is first opened.
const equippedCases = new WeakSet();

function equip(root, owner) {
  const own = query => [...root.querySelectorAll(query)].filter(part => part.closest(".case") === owner);
  own(".scroll").forEach(equipTable);
  own("figure[id*=figure-]").forEach(equipFigure);
}

document.addEventListener("toggle", ({target}) => {
  if (!target.matches(".case[open]") || equippedCases.has(target)) return;
  equippedCases.add(target);
  equip(target, target);
}, {capture: true});

addThemeSwitch();
equip(document, null);
followLinksIntoFolds();
unfoldForPrint();
