// Each workload's recent cpu and memory, gathered while the page is open.

export const HISTORY_STEPS = 30;

export class History {
  #trails = new Map();
  #lastTime;

  // Gives each row its trail. A workload that is gone is forgotten.
  record({state, now, rows}) {
    const elapsed = Math.round((now - this.#lastTime) / state.step_seconds);
    // Steps that the page did not see stay as holes, so that the line's time axis is even.
    const holes = Array(Math.min(Math.max(elapsed - 1, 0) || 0, HISTORY_STEPS)).fill(null);
    const extend = (points, value) => (now === this.#lastTime ? points : [...points, ...holes, value].slice(-HISTORY_STEPS));
    for (const row of rows) {
      const {cpu, memory} = this.#trails.get(row.id) ?? {cpu: [], memory: []};
      row.trail = {cpu: extend(cpu, row.cpu), memory: extend(memory, row.memory)};
    }
    this.#trails = new Map(rows.map((row) => [row.id, row.trail]));
    this.#lastTime = now;
  }
}
