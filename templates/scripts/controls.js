function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(text, action) {
  return element("button", {type: "button", onclick: action}, text);
}

// A row of buttons. Each action may return a few words on what it did, which are shown and read aloud.
function toolbar(label, actions) {
  const status = element("span", {role: "status"});
  const buttons = Object.entries(actions).map(([text, action]) => button(text, async () => {
    try {
      status.textContent = await action() ?? "";
    } catch {
      status.textContent = "The browser did not allow that.";
    }
    setTimeout(() => { status.textContent = ""; }, 4000);
  }));
  return element("div", {className: "tools", role: "group", ariaLabel: label}, ...buttons, status);
}

// `flavours` maps media types to blobs, or to promises of them.
async function copy(flavours) {
  await navigator.clipboard.write([new ClipboardItem(flavours)]);
  return "Copied.";
}

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// From the name of a table or figure, and that of the case which it belongs to.
function fileName(part, name, suffix) {
  const owner = part.closest(".case")?.querySelector("summary").firstChild.textContent ?? "";
  const words = `${owner} ${name}`.toLowerCase().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ["table"];
  return `${words.join("-").slice(0, 80)}.${suffix}`;
}
