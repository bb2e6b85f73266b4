// Builds elements. A child that is not a node becomes text, so no title is ever parsed as markup.

export function h(tag, attributes, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces a region's content unless it looks the same, and moves the focus to the equal new control. */
export function fill(region, ...children) {
  const fresh = populate(region.cloneNode(), {}, children);
  if (fresh.isEqualNode(region)) return;
  const focused = region.contains(document.activeElement) && document.activeElement;
  region.replaceChildren(...fresh.childNodes);
  if (!focused) return;
  const replacement = [...region.querySelectorAll("a, button")].find((control) =>
    control.isEqualNode(focused),
  );
  replacement?.focus({ preventScroll: true });
}

function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter(present));
  return element;
}

function present(value) {
  return value !== null && value !== undefined && value !== false;
}
