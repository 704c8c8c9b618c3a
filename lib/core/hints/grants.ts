/** Which grants may be offered. Each is tried against the rules first, so that it really works. */
import type { Diagnosis } from '../../addon/binding.js';
import type { Grant, Violation } from '../../base/types.js';

/** Asks the command's rules, with `grant` in place of its own if one is given. */
export type AskRules = (
  paths: string[],
  destinations: string[],
  grant?: Grant,
) => Promise<Diagnosis>;

/** A list of the policy holds 1024, and each entry slows the trial down. */
const MAX_OFFERS = 200;
/** Anything else would mean more than one destination as an entry of a list. */
const ONE_DESTINATION = /^([\w.-]+|\[[\da-f:.]+\]):\d+$/i;
/** These are the sandbox's own, and no grant opens the host's. */
export const VIRTUAL = /^\/(proc|sys|dev)(\/|$)/;

/** git goes on to rename this over its settings, which are protected. */
const GIT_CONFIG_LOCK = /[./]git\/?config\.lock$/;

export function isPathOutside({
  operation,
  target,
  reason,
}: Pick<Violation, 'operation' | 'target' | 'reason'>): boolean {
  const onFiles = operation === 'read' || operation === 'write';
  // A name that is not UTF-8 has lost its bytes, so a grant would name another file.
  return (
    onFiles &&
    reason?.kind === 'outside' &&
    !VIRTUAL.test(target) &&
    !GIT_CONFIG_LOCK.test(target) &&
    !target.includes('\ufffd')
  );
}

export function isUnlistedDestination({ operation, target, reason }: Violation): boolean {
  const unlisted = ['outside', 'network-off', 'host'].includes(reason?.kind ?? '');
  return operation === 'network' && unlisted && ONE_DESTINATION.test(target);
}

/** The grant that opens those of `paths` that are only outside the allow list, if there are any. */
export async function grantFor(
  ask: AskRules,
  list: 'read' | 'write',
  paths: string[],
): Promise<Grant | undefined> {
  const wanted = (await ask(paths, [])).paths.flatMap((place) =>
    place?.grantable && isPathOutside({ ...place[list], operation: list, target: place.path })
      ? [place.path]
      : [],
  );
  const opened = [...(await tryGrants(ask, wanted, []))[list]];
  return opened.length > 0 ? { [list]: opened } : undefined;
}

/**
 * Gives those of the paths and destinations that a grant opens. Outside the allowed folders a
 * pattern or a protected place shows only once the path is allowed, so all are tried as writable.
 */
export async function tryGrants(
  ask: AskRules,
  wantedPaths: string[],
  wantedDestinations: string[],
) {
  const [paths, destinations] = [wantedPaths, wantedDestinations].map((wanted) =>
    [...new Set(wanted)].slice(0, MAX_OFFERS),
  );
  const opened = { read: new Set<string>(), write: new Set<string>(), domains: new Set<string>() };
  if (paths.length + destinations.length === 0) return opened;
  const after = await ask(paths, destinations, { write: paths, domains: destinations });
  after.paths.forEach((place, index) => {
    if (place?.write.allowed) opened.write.add(paths[index]);
    if (place?.read.allowed && (place.write.allowed || place.write.reason?.list === 'denyWrite'))
      opened.read.add(paths[index]);
  });
  for (const [index, allowed] of after.destinations.entries())
    if (allowed) opened.domains.add(destinations[index]);
  return opened;
}
