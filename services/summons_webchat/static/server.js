// The link's HTTP interface. Addresses are relative, so a proxy's prefix changes nothing.

const SILENCE_MS = 40_000; // the server pings every 15 s
const REQUEST_MS = 20_000;
const SLOWEST_BYTES_PER_MS = 20;

/** The server said no, and would say so again. Any other error may pass. */
export class Refusal extends Error {}

export async function request(path, message) {
  const body = message && JSON.stringify(message);
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json" },
    body,
    signal: AbortSignal.timeout(REQUEST_MS + Math.ceil((body?.length ?? 0) / SLOWEST_BYTES_PER_MS)),
  });
  if (response.ok) return response.json();
  // A proxy's errors are not JSON.
  const { detail = `The server answered ${response.status}.` } = await response.json().catch(() => ({}));
  if (response.status < 500 && response.status !== 429) throw new Refusal(detail);
  throw Object.assign(new Error(detail), { detail, seconds: Number(response.headers.get("Retry-After")) });
}

/** Resolves when the stream breaks or falls silent. EventSource itself gives up on a 502. */
export function listen(after, handlers) {
  return new Promise((resolve) => {
    const source = new EventSource(`events?after=${after}`);
    let watchdog = setTimeout(end, SILENCE_MS);
    function end() {
      clearTimeout(watchdog);
      source.close();
      resolve();
    }
    source.onerror = end;
    for (const [name, handle] of Object.entries(handlers)) {
      source.addEventListener(name, (event) => {
        clearTimeout(watchdog);
        watchdog = setTimeout(end, SILENCE_MS);
        handle(JSON.parse(event.data));
      });
    }
  });
}

/** As long as the server asked, else from a quarter of a second doubling up to eight. */
export function backOff(failures, error) {
  const seconds = error?.seconds || Math.min(0.25 * 2 ** failures, 8);
  return new Promise((resolve) => setTimeout(resolve, seconds * 1000));
}
