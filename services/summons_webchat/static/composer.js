// The box that a message is written in, with its images.

import { button, byId, make } from "./dom.js";
import { readable } from "./entries.js";

const [form, text, picker, previews] = ["composer", "text", "picker", "previews"].map(byId);
const limits = form.dataset;

export function compose(send) {
  form.onsubmit = (event) => {
    event.preventDefault();
    if (isEmpty()) return;
    if ([...text.value].length > limits.characters) {
      return complain(`The limit is ${Number(limits.characters).toLocaleString("en")} characters a message.`);
    }
    send({ text: text.value.trimEnd(), images: [...previews.querySelectorAll("img")].map((img) => img.src) });
    text.value = "";
    previews.replaceChildren();
    changed();
    text.focus();
  };

  text.oninput = changed;
  text.onkeydown = (event) => {
    // Safari ends a composition before its Enter arrives, and marks that key as 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  };

  byId("attach").onclick = () => picker.click();
  picker.onchange = () => attach(picker.files).then(() => (picker.value = ""));
  text.onpaste = (event) => {
    // Office programs put a picture of the copied text beside the text itself.
    if (!event.clipboardData.files.length || event.clipboardData.types.includes("text/rtf")) return;
    event.preventDefault();
    attach(event.clipboardData.files);
  };
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") attach(event.dataTransfer.files);
  };
  changed();
}

const isEmpty = () => !text.value.trim() && !previews.children.length;

export function complain(problem) {
  byId("problem").textContent = problem;
}

function changed() {
  complain("");
  byId("send").disabled = isEmpty();
  text.style.height = "auto";
  text.style.height = `${text.scrollHeight}px`;
}

async function attach(files) {
  const problems = new Set();
  for (const file of [...files]) {
    const problem = objection(file);
    if (problem) problems.add(problem);
    else previews.append(preview(file.name, await dataUrl(file)));
  }
  changed();
  complain([...problems].join(" "));
  text.focus();
}

function objection(file) {
  if (!picker.accept.split(",").includes(file.type)) return `${file.name} is not a PNG, JPEG, GIF or WebP image.`;
  if (file.size > limits.imageBytes) return `${file.name} is over the limit of ${readable(limits.imageBytes)}.`;
  if (previews.children.length >= limits.images) return `The limit is ${limits.images} images a message.`;
}

function dataUrl(file) {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.readAsDataURL(file);
  });
}

function preview(name, src) {
  const remove = button("remove", "×", () => {
    element.remove();
    changed();
    text.focus();
  });
  remove.setAttribute("aria-label", `Remove ${name}`);
  const element = make("div", {}, make("img", { src, alt: name }), remove);
  return element;
}
