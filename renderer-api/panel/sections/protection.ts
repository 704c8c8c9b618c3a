/** What the settings add up to, in plain words, with this computer's details below. */
import type { SandboxSettings, SandboxStatus } from '@qiming/sandbox-native';
import { type Child, card, fact, fill, h, literal, whenChanged } from '../dom.js';
import { reachOf } from '../reach.js';
import { coverageOf, weakAspects } from '../rules.js';
import type { Text } from '../text/index.js';
import type { View } from '../view.js';
import { setupOffer } from './setup.js';
import { statusDetails } from './status.js';

const MAX_NAMED = 6;

function names(text: Text, entries: string[]): Child[] {
  const name = (entry: string) => (entry === '.' ? text.protection.workspace : literal(entry));
  const rules = entries.filter((entry) => !entry.startsWith('!'));
  const rest = rules.length - MAX_NAMED;
  if (rules.length === 0) return [text.protection.nothing];
  return [
    ...rules.slice(0, MAX_NAMED).flatMap((entry, place) => [place > 0 && text.comma, name(entry)]),
    rest > 0 && ` ${text.andMore(rest)}`,
    rules.length < entries.length && text.protection.withExceptions,
  ];
}

function sites(text: Text, settings: SandboxSettings): Child[] {
  const { allowedDomains, deniedDomains } = settings.network;
  const reach = reachOf(settings);
  if (reach === 'none') return [text.protection.noSite];
  const open = reach === 'all' ? [text.protection.allSites] : names(text, allowedDomains);
  return [...open, deniedDomains.length > 0 && text.protection.butBlocked];
}

function describe(text: Text, settings: SandboxSettings, status: SandboxStatus): Child[] {
  const words = text.protection;
  const coverage = coverageOf(settings, status);
  if (coverage === 'off' || coverage === 'unavailable') {
    return [h('p', { class: 'banner bad' }, words[coverage])];
  }
  const { allowRead, denyRead, allowWrite, denyWrite, caches } = settings.filesystem;
  const readable = [...new Set([...allowRead, ...allowWrite])];
  const after = (first: string, joint: string, entries: string[]) =>
    entries.length > 0 ? [first, joint, ...names(text, entries)] : [first];
  const weak = weakAspects(status).map((aspect) => text.status.aspects[aspect]);
  return [
    h('p', { class: 'hint' }, words.lead),
    h(
      'dl',
      { class: 'facts' },
      ...fact(words.change, ...names(text, allowWrite)),
      ...fact(words.neverChange, ...after(words.allElse, words.nor, denyWrite)),
      ...fact(
        words.read,
        ...after(caches === 'private' ? words.system : words.systemAndCaches, text.comma, readable),
      ),
      ...fact(words.neverRead, ...after(words.allElse, words.nor, denyRead)),
      ...fact(words.reach, ...sites(text, settings)),
      ...fact(words.undo, settings.undo?.enabled && status.undo ? words.undoOn : words.undoOff),
    ),
    weak.length > 0 && h('p', { class: 'banner warn' }, words.weak(weak.join(text.comma))),
  ];
}

export function protectionSection(view: View): HTMLElement {
  const { store, text } = view;
  const body = h('div', { class: 'stack' });
  const draw = whenChanged(([settings, status]: [SandboxSettings, SandboxStatus]) =>
    fill(body, ...describe(text, settings, status)),
  );
  store.watch((settings, status) => draw([settings, status]));
  return card('status', text.sections.protection, setupOffer(view), body, statusDetails(view));
}
