// Keeps the focus with its workload. A card reuses its buttons, so one may stand for another workload after a change.

// Where a button that opens something is, so that it can be found again.
export function placeOf(element) {
  const button = element.closest('[data-open], [data-node]');
  const card = button?.closest('.card, .masthead');
  return card && {button, card, id: button.dataset.open};
}

// If the card no longer lists the workload, the card itself takes the focus.
export function focusOn({button, card, id}) {
  const candidates = [button, ...card.querySelectorAll('[data-open], [data-node]')];
  const found = candidates.find((candidate) => candidate.isConnected && candidate.dataset.open === id);
  (found ?? card).focus({preventScroll: true});
}

export function keepFocus(change) {
  const place = placeOf(document.activeElement);
  change();
  // The table looks after its own rows.
  if (place && !place.button.closest('table')) focusOn(place);
}
