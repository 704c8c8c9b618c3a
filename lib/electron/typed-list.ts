/** Reads what was typed into one of the panel's lists, and judges each entry on its own. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { TypedList } from '../../renderer-api/channels.js';
import { isDomainList } from '../base/domains.js';
import { invalid, messageOf } from '../base/errors.js';
import { doubtAboutName, doubtAboutSite, splitNames, splitSites } from '../base/typed-lists.js';
import { checkText } from '../base/values.js';
import { IN_MEMORY } from '../settings/location.js';
import { SandboxConfigManager } from '../settings/manager.js';
import { checkChoice } from './arguments.js';

const MAX_LENGTH = 1 << 18;
const MAX_ENTRIES = 1024;

const LISTS = [
  'network.allowedDomains',
  'network.deniedDomains',
  'network.allowUnixSockets',
  'filesystem.allowRead',
  'filesystem.denyRead',
  'filesystem.allowWrite',
  'filesystem.denyWrite',
  'commandPolicy.list',
];

/** Gives the entry as it would be stored, or throws what storing it would. */
function tryEntry(scratch: SandboxConfigManager, key: string, entry: string): string {
  const [group, name] = key.split('.');
  return Reflect.get(scratch.updateConfig({ [group]: { [name]: [entry] } }), group)[name][0];
}

export async function readTypedList(list: unknown, text: unknown): Promise<TypedList> {
  const key = checkChoice('list', list, LISTS);
  const typed = checkText('text', text);
  const [split, doubtAbout] = isDomainList(key)
    ? [splitSites, doubtAboutSite]
    : [splitNames, doubtAboutName];
  if (typed.length > MAX_LENGTH) throw invalid(key, `the text is over ${MAX_LENGTH} characters.`);
  const all = split(typed);
  if (all.length > MAX_ENTRIES) throw invalid(key, `a list holds at most ${MAX_ENTRIES} entries.`);

  const read: TypedList = { entries: [], refused: [] };
  const scratch = new SandboxConfigManager({ path: IN_MEMORY });
  for (const one of all) {
    try {
      const doubt = doubtAbout(one);
      if (doubt) throw new Error(`"${one.entry.slice(0, 200)}" ${doubt}.`);
      read.entries.push(tryEntry(scratch, key, one.entry));
    } catch (error) {
      const message = messageOf(error).replace(`${key}: `, '');
      read.refused.push({ text: one.quoted ? `"${one.entry}"` : one.entry, message });
    }
    await nextTurn();
  }
  scratch.close();
  return read;
}
