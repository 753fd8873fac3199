// Asks /state for each new snapshot, while the page can be seen.

// The collectors whose values the page shows. Leaving the others out saves over a quarter of the reply.
export const COLLECTORS = ['info', 'cpu', 'memory', 'pressure', 'pids', 'network', 'io', 'lifecycle'];

const TIMEOUT_SECONDS = 10;
const RETRY_SECONDS = 2;
const LONGEST_WAIT_SECONDS = 15;

export class Feed {
  #handlers;
  #token = '';
  #collectors = [];
  #timer;
  #busy = false;
  #locked = false;

  // Each poll calls one of onState(state), onFailure(reason) and onLocked(reason).
  constructor(handlers) {
    this.#handlers = handlers;
    document.addEventListener('visibilitychange', () => this.#poll());
    this.#poll();
  }

  unlock(token) {
    this.#token = token;
    this.#locked = false;
    this.#poll();
  }

  async #poll() {
    clearTimeout(this.#timer);
    if (document.hidden || this.#busy || this.#locked) return;
    this.#busy = true;
    const started = performance.now();
    const {state, failure, refusal} = await this.#fetch();
    this.#busy = false;

    // After a failure the exporter may be back with other collectors, and it refuses the name of one that is off.
    this.#collectors = COLLECTORS.filter((name) => state?.collectors.includes(name));
    this.#locked = Boolean(refusal);
    const wait = state && !state.stale ? untilNextStep(state, (performance.now() - started) / 1000) : RETRY_SECONDS;
    this.#timer = setTimeout(() => this.#poll(), wait * 1000);

    if (state) this.#handlers.onState(state);
    else if (refusal) this.#handlers.onLocked(refusal);
    else this.#handlers.onFailure(failure);
  }

  async #fetch() {
    // Not relative to the document, whose address may hold a user and password, which fetch refuses.
    const url = new URL('state', location.origin + location.pathname);
    this.#collectors.forEach((name) => url.searchParams.append('collect[]', name));
    try {
      const reply = await fetch(url, {
        cache: 'no-store',
        headers: this.#token ? {Authorization: `Bearer ${this.#token}`} : {},
        signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000),
      });
      if (reply.status === 401 && !/^basic/i.test(reply.headers.get('WWW-Authenticate'))) {
        return {refusal: this.#token ? 'The token was refused. It may have expired.' : 'This exporter needs a token.'};
      }
      if (reply.status === 403 && this.#token) return {refusal: 'The token lacks the permission read:metrics.'};

      const body = await reply.json().catch(() => null);
      if (!reply.ok) return {failure: `The exporter answers ${reply.status}: ${body?.message ?? reply.statusText}`};
      return body?.workloads ? {state: body} : {failure: 'The reply is cut short, or is not the exporter’s'};
    } catch {
      return {failure: 'The exporter does not answer'};
    }
  }
}

function untilNextStep(state, secondsInTransit) {
  const due = state.step_seconds - state.age_seconds - secondsInTransit + 0.25;
  return Math.min(Math.max(due, 0.5), LONGEST_WAIT_SECONDS);
}
