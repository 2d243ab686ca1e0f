// What both views use: elements, numbers as text, and requests.

export const $ = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function tell(element, text, isError = false) {
  element.textContent = text;
  element.classList.toggle("error", isError);
}

export const figure = (value, digits = 4) => (value === null ? "-" : String(Number(value.toPrecision(digits))));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** With a body, a POST. Throws an Error whose message is for the user. */
export async function request(path, body) {
  const options = body && { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("svmfleet ui has stopped. Start it again.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const ask = async (path, body) => (await request(path, body)).json();
