// Not every browser unfolds what a link leads to, or what is printed.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  for (const other of document.querySelectorAll(".case[open]")) other.open = other.contains(target);
  const start = target.querySelector(":scope > .fold") ?? target.closest("details");  // a folded section holds its fold
  for (let fold = start; fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
}

function followLinksIntoFolds() {
  addEventListener("hashchange", () => reveal(location.hash));
  addEventListener("click", event => {
    const hash = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (!hash) return;
    if (location.protocol === "about:") event.preventDefault();  // in a notebook, it would load the notebook
    reveal(hash);
  });
  reveal(location.hash);
}

function unfoldForPrint() {
  addEventListener("beforeprint", () => {
    const folded = document.querySelectorAll("details:not([open], .case.whole)");
    folded.forEach(fold => { fold.open = true; });
    addEventListener("afterprint", () => folded.forEach(fold => { fold.open = false; }), {once: true});
  });
}
