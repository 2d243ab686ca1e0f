// What every view uses: elements, numbers as text, and requests.

export const $ = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** An unchanged text is left alone, so that it can be selected. */
export function tell(element, text, isError = false) {
  if (element.textContent !== text) element.textContent = text;
  element.classList.toggle("error", isError);
}

export const figure = (value, digits = 4) => (value === null ? "-" : String(Number(value.toPrecision(digits))));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const moment = (seconds) => new Date(1000 * seconds).toLocaleString("sv").slice(0, 16); // 2024-03-31 14:05

/** With a body, a POST. Throws an Error whose message is for the user; a question's has `option` and `choices`. */
async function request(path, body) {
  const options = body && { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("svmfleet ui has stopped. Start it again, and use the page that it opens.");
  });
  if (response.ok) return response;
  const problem = response.headers.get("Content-Type").includes("json")
    ? await response.json()
    : { error: await response.text() };
  throw Object.assign(new Error(problem.error), problem);
}

export const ask = async (path, body) => (await request(path, body)).json();

export async function download(path, body, name) {
  document.body.ariaBusy = true;
  const response = await request(path, body).finally(() => (document.body.ariaBusy = false));
  const href = URL.createObjectURL(await response.blob());
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Runs `work` one call at a time, with `element` marked busy. Calls made meanwhile become one, afterwards. */
export function inTurn(element, work) {
  let outdated = false;
  return async () => {
    outdated = true;
    if (element.ariaBusy === "true") return;
    element.ariaBusy = true;
    try {
      while (outdated) {
        outdated = false;
        await work(() => outdated);
      }
    } finally {
      element.ariaBusy = false;
    }
  };
}

/** Like `inTurn`, and again a second after each run, for as long as `element` is shown. */
export function polled(element, work) {
  let timer;
  const run = inTurn(element, async (outdated) => {
    clearTimeout(timer);
    if (element.hidden) return;
    const ended = await work(outdated);
    if (!ended) timer = setTimeout(run, 1000);
  });
  return run;
}
