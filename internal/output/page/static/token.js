// The prompt for a bearer token, and the links that need one.

import {byId, patch} from './dom.js';

export function showPrompt(refusal) {
  byId('sign-in').hidden = !refusal;
  if (!refusal) return;
  patch(byId('sign-in-reason'), refusal);
  byId('token').focus();
}

export function useToken(feed) {
  byId('sign-in').addEventListener('submit', (event) => {
    event.preventDefault();
    // People copy a token together with the rest of its header.
    const token = byId('token').value.trim().replace(/^(authorization:\s*)?bearer\s+/i, '');
    byId('token').value = '';
    if (/^[!-~]+$/.test(token)) feed.unlock(token);
    else showPrompt('That is no token: a token is one word of ASCII.');
  });
  for (const link of [byId('metrics'), byId('json')]) {
    for (const type of ['click', 'auxclick']) {
      link.addEventListener(type, (event) => {
        if (!feed.hasToken || event.button > 1) return;
        event.preventDefault();
        openWithToken(feed, link.getAttribute('href'));
      });
    }
  }
}

// A link cannot send a header, so the page fetches the reply and shows it as plain text in a new tab.
async function openWithToken(feed, route) {
  const tab = open(); // Before the wait, or it would count as a pop-up.
  const text = await feed.request(route, 'text/plain').then((reply) => reply.blob()).catch(() => 'The exporter does not answer.');
  const address = URL.createObjectURL(new Blob([text], {type: 'text/plain; charset=utf-8'}));
  (tab ?? window).location = address;
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
