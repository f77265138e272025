export const byId = (id) => document.getElementById(id);

/** Children that are strings become text, and those that are empty or false are left out. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function button(className, label, onclick) {
  return make("button", { type: "button", className, onclick }, label);
}
