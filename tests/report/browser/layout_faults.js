// What a reader would see go wrong on the page, with every folded part open.
() => {
  document.querySelectorAll("details").forEach(part => { part.open = true; });
  const faults = [], page = document.documentElement, all = query => [...document.querySelectorAll(query)];
  if (page.scrollWidth > page.clientWidth) faults.push(`the page is ${page.scrollWidth} px wide`);

  const ids = all("[id]").map(node => node.id);
  faults.push(...ids.filter((id, place) => ids.indexOf(id) < place).map(id => `two elements are #${id}`));
  const links = all("a").map(link => link.getAttribute("href"));
  faults.push(...links.filter(link => link[0] === "#" && !ids.includes(link.slice(1))).map(link => `dead link ${link}`));
  faults.push(...links.filter(link => !/^(#|data:|https:)/.test(link)).map(link => `${link} was not sent`));

  // The wide ranking alone may scroll sideways on a phone, and only past the weights.
  for (const box of all(".scroll")) {
    const edge = box.getBoundingClientRect().right + 1, name = box.getAttribute("aria-label");
    const headers = [...box.querySelectorAll("th")], cells = [...box.querySelector("tbody tr")?.cells ?? []];
    const isCut = cell => cell.getBoundingClientRect().right > edge;
    const needed = name === "Ranking" && innerWidth < 600 ? headers.findIndex(th => th.matches(".weight")) + 1 : Infinity;
    const cut = cells.slice(0, needed).filter(isCut).map(cell => headers[cell.cellIndex].textContent);
    if (cut.length) faults.push(`${name}: ${cut} out of sight`);
  }

  // WCAG 2's contrast ratio, for one element of each kind.
  const luminance = colour => {
    const [r, g, b] = colour.match(/[\d.]+/g).map(c => c / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const kinds = new Map(all("body :not(svg, svg *)").map(node => [`${node.tagName}.${node.className}`, node]));
  for (const [kind, node] of kinds) {
    let ground = node;
    while (ground.parentElement && getComputedStyle(ground).backgroundColor === "rgba(0, 0, 0, 0)") ground = ground.parentElement;
    const ratio = luminance(getComputedStyle(node).color) / luminance(getComputedStyle(ground).backgroundColor);
    if (node.textContent.trim() && Math.max(ratio, 1 / ratio) < 4.5) faults.push(`${kind} is too faint`);
  }

  for (const panel of all(".panels > svg")) {
    const frame = panel.getBoundingClientRect(), scale = frame.width / panel.viewBox.baseVal.width;
    const where = panel.closest("figure").id, slack = 1.5 * scale;
    if (12 * scale < 8.5) faults.push(`${where}: the text is too small`);
    const words = [...panel.querySelectorAll("text")].map(node => [node.textContent, node.getBoundingClientRect()]);
    words.forEach(([text, a], place) => {
      const outside = Math.max(frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom);
      if (outside > slack) faults.push(`${where}: "${text}" is cut`);
      for (const [other, b] of words.slice(0, place)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (Math.min(across, down) > 2 * slack) faults.push(`${where}: "${text}" overlaps "${other}"`);
      }
    });
  }
  return faults.map(fault => `${innerWidth} px, ${fault}`);
}
