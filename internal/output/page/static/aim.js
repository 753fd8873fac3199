// Keeps things from moving away while the reader aims at them, with the pointer or the keys.
// A region is an element with data-steady. Figures in it go on changing; only the order is held.

import {html} from './dom.js';

// A pointer that has rested for so long was left there.
const AIM_SECONDS = 30;
const STEPPING_KEYS = ['Tab', 'ArrowUp', 'ArrowDown', 'PageUp', 'PageDown', 'Home', 'End'];

let aimed = null;
let timer;

// Calls onRelease when what was held may move again.
export function watchAim(onRelease) {
  const aimAt = (target) => {
    const region = target?.closest?.('[data-steady]') ?? null;
    const left = aimed && aimed !== region;
    dropAim();
    aimed = region;
    if (region) timer = setTimeout(() => aimAt(null), 1000 * AIM_SECONDS);
    if (left) onRelease();
  };
  document.addEventListener('pointermove', ({target}) => aimAt(target));
  document.documentElement.addEventListener('pointerleave', () => aimAt(null));
  document.addEventListener('keyup', ({key, target}) => STEPPING_KEYS.includes(key) && aimAt(target));
}

export function dropAim() {
  clearTimeout(timer);
  aimed = null;
}

// A list in a region. Its items have an id.
export class SteadyList {
  #region;
  #shown = [];
  // Whether the last arrangement differs from the one that was wanted.
  isHeld = false;

  constructor(region) {
    this.#region = region;
  }

  // Returns wanted, unless the region is aimed at: then what was shown keeps its places, as refresh gives it now.
  arrange(wanted, refresh, most = Infinity) {
    const held = aimed === this.#region ? this.#shown.map(refresh) : [];
    const ids = new Set(held.map(({id}) => id));
    this.#shown = held.concat(wanted.filter(({id}) => !ids.has(id))).slice(0, most);
    this.isHeld = this.#shown.some(({id}, i) => id !== wanted[i]?.id);
    return this.#shown;
  }
}

export const heldNote = (...lists) => lists.some((list) => list.isHeld) && html('span', {class: 'held'}, 'order held');

// Runs change, and scrolls by as much as that has moved the region that is aimed at, as a new notice does.
export function keepInPlace(change) {
  const region = aimed;
  const before = region?.getBoundingClientRect().top;
  change();
  const moved = region?.checkVisibility() ? region.getBoundingClientRect().top - before : 0;
  // A page that fits the window has no room to scroll.
  if (moved > 0 || scrollY === 0) document.body.style.minHeight = moved > 0 ? `${scrollY + innerHeight + moved}px` : '';
  if (moved) scrollBy(0, moved);
}
