// Fills each list that display/browser.py wrote. The user's text is only ever set as text.
for (const box of document.querySelectorAll(".failures:not(.filled)")) {
  const PAGE = 6;
  const { filters, rows } = JSON.parse(box.dataset.table);
  const add = (parent, tag, text = "", style = "") => {
    const element = parent.appendChild(document.createElement(tag));
    [element.textContent, element.style.cssText] = [text, style];
    return element;
  };
  const FIELD = "width:100%;font:inherit;color:#1a1a1a;background:#fff;border:1px solid #888;padding:.25em";
  const SMALL = "font-size:13px;color:#444";

  box.classList.add("filled");
  box.replaceChildren();
  const form = add(box, "div", "", "display:flex;flex-wrap:wrap;gap:.4em");
  const field = (name, tag) => add(add(form, "label", name, `flex:1 1 9em;margin:0;${SMALL}`), tag, "", FIELD);
  const names = Object.keys(filters);
  const menus = names.map((name) => {
    const menu = field(name, "select");
    ["all", ...filters[name]].forEach((value) => add(menu, "option", value));
    return menu;
  });
  const search = field("words", "input");
  const count = add(box, "div", "", `margin:.5em 0;${SMALL}`);
  const list = add(box, "div");
  const more = add(box, "button", "Show more", `${FIELD};width:auto;margin-top:.4em`);
  count.role = "status";

  let shown = PAGE;
  const draw = () => {
    const wanted = search.value.trim().toLowerCase();
    const found = rows.filter(
      ([chosen, , ...texts]) =>
        menus.every((menu, k) => [0, chosen[k] + 1].includes(menu.selectedIndex)) &&
        texts.join(" ").toLowerCase().includes(wanted),
    );
    count.textContent = `${found.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} failures`;
    list.replaceChildren();
    for (const [chosen, index, change, sentence] of found.slice(0, shown)) {
      const values = Object.fromEntries(names.map((name, k) => [name, filters[name][chosen[k]]]));
      const { relation, answer, ...rest } = values;
      const item = add(list, "div", "", "border-top:1px solid #ddd;padding:.35em 0");
      const about = Object.entries(rest).map(([name, value]) => (name == "cause" ? `cause: ${value}` : value));
      add(item, "b", change);
      add(item, "div", `“${answer}” for “${relation}”`);
      if (sentence) add(item, "div", sentence);
      add(item, "div", [`Test sentence ${index}`, ...about].join(" · "), SMALL);
    }
    more.hidden = found.length <= shown;
  };
  form.addEventListener("input", () => ((shown = PAGE), draw()));
  more.addEventListener("click", () => ((shown += 4 * PAGE), draw()));
  draw();
}
