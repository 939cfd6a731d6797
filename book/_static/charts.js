// Draws each chart from the Vega-Lite specification that the build left on its element.
for (const element of document.querySelectorAll(".chart[data-spec]")) {
  const target = element.appendChild(document.createElement("div"));
  vegaEmbed(target, JSON.parse(element.dataset.spec), { renderer: "svg", actions: false });
}
