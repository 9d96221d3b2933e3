// What a reader would see go wrong on the page, with every folded part open.
() => {
  document.querySelectorAll("details").forEach(part => { part.open = true; });
  const faults = [], page = document.documentElement, all = query => [...document.querySelectorAll(query)];
  if (page.scrollWidth > page.clientWidth) faults.push(`the page is ${page.scrollWidth} px wide`);

  const ids = all("[id]").map(node => node.id);
  faults.push(...ids.filter((id, place) => ids.indexOf(id) < place).map(id => `two elements are #${id}`));
  const links = all("a").map(link => link.getAttribute("href"));
  faults.push(...links.filter(link => link[0] === "#" && !ids.includes(link.slice(1))).map(link => `dead link ${link}`));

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
  return faults;
}
