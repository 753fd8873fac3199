// Asks the exporter for each new snapshot and what goes with it, while the page can be seen.

// The collectors whose values the page shows. Leaving the others out saves over a quarter of the reply.
export const USUAL_COLLECTORS = ['info', 'cpu', 'memory', 'pressure', 'pids', 'network', 'io', 'lifecycle', 'state', 'groups', 'rest'];
const COLLECTORS = [...USUAL_COLLECTORS, 'disk', 'timers'];

const TIMEOUT_SECONDS = 10;
const RETRY_SECONDS = 2;
const LONGEST_WAIT_SECONDS = 15;

// Not the document's address, which may hold a user and password, which fetch refuses.
const BASE = location.origin + location.pathname.replace(/\/?$/, '/');

export class Feed {
  #handlers;
  #token = '';
  // How many tokens were given since one was last accepted.
  #attempts = 0;
  #collectors = [];
  #timer;
  #busy = false;
  #locked = false;

  // Each poll calls one of onReplies({state, incidents, sparklines}), onFailure({failure, cure}) and onLocked(reason).
  constructor(handlers) {
    this.#handlers = handlers;
    document.addEventListener('visibilitychange', () => this.#poll());
    this.#poll();
  }

  get hasToken() {
    return Boolean(this.#token);
  }

  unlock(token) {
    this.#token = token;
    this.#attempts++;
    this.#locked = false;
    this.#poll();
  }

  // Any route's reply, as it is.
  request(route, accept = '*/*') {
    return fetch(new URL(route, BASE), {
      cache: 'no-store',
      redirect: 'manual',
      headers: {Accept: accept, ...(this.#token && {Authorization: `Bearer ${this.#token}`})},
      signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000),
    });
  }

  // Asks for what only the dialog shows.
  detail(route, query) {
    return this.#get(`${route}?${new URLSearchParams(query)}`, route === 'history' ? 'times' : route);
  }

  async #poll() {
    clearTimeout(this.#timer);
    if (document.hidden || this.#busy || this.#locked) return;
    this.#busy = true;
    const started = performance.now();
    const query = new URLSearchParams(this.#collectors.map((name) => ['collect[]', name]));
    const {body: state, refusal, ...failure} = await this.#get(`state?${query}`, 'workloads');
    const fresh = state && !state.stale;
    const [incidents, sparklines] = await Promise.all([
      fresh && state.collectors.includes('lifecycle') && this.#get('incidents', 'incidents'),
      fresh && state.history_seconds > 0 && this.#get('history/sparklines', 'workloads'),
    ]);
    this.#busy = false;

    // After a failure the exporter may be back with other collectors, and it refuses the name of one that is off.
    this.#collectors = COLLECTORS.filter((name) => state?.collectors.includes(name));
    this.#locked = Boolean(refusal);
    if (state) this.#attempts = 0;
    const wait = fresh ? untilNextStep(state, (performance.now() - started) / 1000) : RETRY_SECONDS;
    this.#timer = setTimeout(() => this.#poll(), wait * 1000);

    if (state) this.#handlers.onReplies({state, incidents, sparklines});
    else if (refusal) this.#handlers.onLocked(this.#attempts > 1 ? `Attempt ${this.#attempts}: ${refusal}` : refusal);
    else this.#handlers.onFailure(failure);
  }

  // Gives {body} for a document that has the field, or else {failure, cure}. If a token would help, it adds {refusal},
  // and if the exporter has no such thing, {missing}.
  async #get(route, field) {
    let reply;
    try {
      reply = await this.request(route);
    } catch {
      return {failure: 'The exporter does not answer'};
    }
    const body = await reply.json().catch(() => null);
    if (reply.ok) return body?.[field] ? {body} : {failure: 'The reply is cut short, or is not the exporter’s'};

    const fromExporter = body?.code === reply.status && typeof body.message === 'string';
    const failure = `The exporter answers ${reply.status}: ${fromExporter ? body.message : reply.statusText}`;
    if (fromExporter && reply.status === 401 && reply.headers.get('WWW-Authenticate') === 'Bearer') {
      return {failure, refusal: this.#token ? `The token was refused (${body.message}).` : 'This exporter needs a token.'};
    }
    if (fromExporter && reply.status === 403 && this.#token) return {failure, refusal: 'The token lacks the permission read:metrics.'};
    if (reply.status === 401 || reply.type === 'opaqueredirect') {
      return {failure: 'Your sign-in is no longer accepted', cure: 'Sign in again, in another tab or by reloading this one.'};
    }
    return {failure, missing: fromExporter && reply.status === 404};
  }
}

function untilNextStep(state, secondsInTransit) {
  const due = state.step_seconds - state.age_seconds - secondsInTransit + 0.25;
  return Math.min(Math.max(due, 0.5), LONGEST_WAIT_SECONDS);
}
