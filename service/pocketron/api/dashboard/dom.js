// Building and updating elements. Strings only ever become text nodes or attribute values.

/** `const { p, b } = html` gives builders, called as `p({ class: "note" }, "Some ", b("text"))`. */
export const html = builders("http://www.w3.org/1999/xhtml");
export const svg = builders("http://www.w3.org/2000/svg");

function builders(namespace) {
  const builder = (tag) => (...content) => {
    const element = document.createElementNS(namespace, tag);
    const attributes = content[0]?.constructor === Object ? content.shift() : {};
    for (const [name, value] of Object.entries(attributes)) {
      if (isPresent(value)) setAttribute(element, name, value === true ? "" : value);
    }
    element.append(...content.flat(Infinity).filter(isPresent));
    return element;
  };
  return new Proxy({}, { get: (_, tag) => builder(tag) });
}

function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}

function setAttribute(element, name, value) {
  // The page's security policy allows styles only through the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** Give `parent` this content, changing only what differs, so focus, typing and scrolling last. */
export function render(parent, ...content) {
  patchChildren(parent, html.div(content));
}

function patchChildren(parent, wanted) {
  const nodes = [...wanted.childNodes];
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
  nodes.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (old) patch(old, node);
    else parent.append(node);
  });
}

function patch(old, wanted) {
  if (old.isEqualNode(wanted)) return;
  if (old.nodeName !== wanted.nodeName || old instanceof Text) return old.replaceWith(wanted);
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) setAttribute(old, name, value);
  patchChildren(old, wanted);
}
