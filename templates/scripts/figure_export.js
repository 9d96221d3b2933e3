// The buttons under each figure. What they give is on white, whatever the page's theme.
const PNG_SCALE = 300 / 96;  // 300 dots to the inch
const MOST_PIXELS = 16e6;  // that a canvas can have on a phone

async function figureAsPng(figure) {
  const image = element("img", {src: `data:image/svg+xml,${encodeURIComponent(figureAsSvg(figure))}`});
  await image.decode();
  const scale = Math.min(PNG_SCALE, Math.sqrt(MOST_PIXELS / (image.width * image.height)));
  const canvas = element("canvas", {width: scale * image.width, height: scale * image.height});
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise(resolve => canvas.toBlob(resolve));
}

function equipFigure(figure) {
  const name = figure.id.replace(/^.*?figure-/, "");
  const svg = () => new Blob([figureAsSvg(figure)], {type: "image/svg+xml"});
  figure.querySelector("figcaption").after(toolbar(`Figure: ${name}`, {
    "Copy figure": () => copy({"image/png": figureAsPng(figure)}),
    "Save PNG": async () => save(await figureAsPng(figure), fileName(figure, name, "png")),
    "Save SVG": () => save(svg(), fileName(figure, name, "svg")),
  }));
}
