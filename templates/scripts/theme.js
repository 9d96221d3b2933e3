// The page follows the system's theme until the reader chooses. A user's own style.css may have only one.
function addThemeSwitch() {
  const root = document.documentElement;
  const scheme = () => getComputedStyle(root).getPropertyValue("--scheme").trim();
  if (!scheme()) return;
  const other = () => scheme() === "dark" ? "light" : "dark";
  const showOther = () => { control.textContent = other() === "dark" ? "Dark theme" : "Light theme"; };
  const control = button("", () => {
    root.dataset.theme = other();
    showOther();
  });
  showOther();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showOther);
  document.body.prepend(element("div", {className: "tools theme"}, control));
}
