/** Adds `hints` to a result, and `grant` to its violations. It serves every back end. */
import path from 'node:path';
import { type CommandRequest, type Diagnosis, rulesIn } from '../../addon/binding.js';
import type { BackendResult } from '../../backends/backend.js';
import { type Failure, SandboxErrorCode } from '../../base/errors.js';
import { isInside, realPath } from '../../base/host.js';
import type { ExecuteResult, Violation } from '../../base/types.js';
import { findWorkspace } from '../../base/workspace.js';
import type { Session } from '../session.js';
import { Evidence } from './evidence.js';
import { type AskRules, isPathOutside, isUnlistedDestination, tryGrants } from './grants.js';
import { addHints, makeHint } from './messages.js';
import { namedPaths } from './named-paths.js';
import type { OutputSample } from './output-sample.js';
import { hintsFromResult } from './signs.js';
import { sshHint } from './ssh.js';

const MAX_HIDDEN_PATHS = 3;

export interface EndedCommand {
  session: Session;
  request: CommandRequest;
  result: BackendResult;
  failure: Failure | undefined;
  sample: OutputSample;
  /** What the user opened to it while it ran. */
  allowed: string[];
}

function repositoryAbove(workspace: string): string | undefined {
  const top = findWorkspace(workspace);
  return top === workspace ? undefined : top;
}

function rulesOf(session: Session, request: CommandRequest): AskRules {
  const rules = rulesIn(request);
  return async (paths, destinations, grant) => {
    const call = { call: 'diagnose', paths, destinations, grant: grant ?? request.grant } as const;
    return (await session.backend.call({ ...rules, ...call })).value as Diagnosis;
  };
}

/** One for each place, leaving out what a violation or the hint about the repository tells already. */
function hiddenPlaces(named: Diagnosis['paths'], result: ExecuteResult, top: string | undefined) {
  const written = result.violations.filter((it) => it.operation === 'write').map((it) => it.target);
  const hidden: NonNullable<Diagnosis['paths'][number]>[] = [];
  for (const place of named) {
    if (!place || place.read.allowed || hidden.length === MAX_HIDDEN_PATHS) continue;
    const told =
      written.some(
        (target) => isInside(place.path, target) || path.dirname(target) === place.path,
      ) ||
      hidden.some((earlier) => earlier.path === place.path) ||
      (top !== undefined && [realPath(top), path.join(realPath(top), '.git')].includes(place.path));
    if (!told) hidden.push(place);
  }
  return hidden;
}

/**
 * Seatbelt's refusals are known only from a log that not every user may read. Without it, a path
 * that may be read and not written stands in for one, if the output blames it.
 */
function refusedWrites(named: Diagnosis['paths'], { result, lines }: Evidence) {
  if (result.violations.some(({ operation }) => operation === 'write')) return [];
  const errors = lines.filter((line) => /operation not permitted/i.test(line));
  return named
    .filter((place) => place !== null)
    .filter((place) => place.read.allowed && !place.write.allowed)
    .filter((place) => errors.some((line) => line.includes(path.basename(place.path))))
    .filter((place, at, all) => all.findIndex((it) => it.path === place.path) === at)
    .slice(0, MAX_HIDDEN_PATHS);
}

/** Gives the violations their grants, and returns what is opened of theirs and of `others`. */
async function addGrants(ask: AskRules, violations: Violation[], others: Diagnosis['paths'] = []) {
  const files = violations.filter(isPathOutside);
  const sites = violations.filter(isUnlistedDestination);
  const targetsOf = (list: Violation[]) => list.map((it) => it.target);
  const places = files.length > 0 ? (await ask(targetsOf(files), [])).paths : [];
  const wanted = [...others, ...places].flatMap((place) => (place?.grantable ? [place.path] : []));
  const opened = await tryGrants(ask, wanted, targetsOf(sites));
  for (const violation of [...files, ...sites]) {
    const { operation, target } = violation;
    const list = operation === 'read' || operation === 'write' ? operation : 'domains';
    if (opened[list].has(target)) violation.grant = { [list]: [target] };
  }
  return opened;
}

/** Adds `grant` to the violations of a command that is still running. It never fails. */
export async function offerGrants(
  session: Session,
  request: CommandRequest,
  violations: Violation[],
): Promise<void> {
  await addGrants(rulesOf(session, request), violations).catch(() => {});
}

/** Returns undefined if there is nothing to ask. */
function askRules(ask: AskRules, evidence: Evidence, allowed: string[]): Promise<void> | undefined {
  const { request, result, failed } = evidence;
  const top = failed ? repositoryAbove(request.workspace) : undefined;
  const named = failed || evidence.mayHideFailure ? namedPaths(evidence) : [];
  const paths = [...named, ...(top ? [path.join(top, '.git')] : [])];
  const grantable = result.violations.some((it) => isPathOutside(it) || isUnlistedDestination(it));
  if (paths.length === 0 && !grantable) return undefined;

  return (async () => {
    const places = paths.length > 0 ? (await ask(paths, [])).paths : [];
    const above = top !== undefined && !places.pop()?.read.allowed ? top : undefined;
    const hidden = hiddenPlaces(
      places.filter((place) => !allowed.some((it) => place && isInside(place.path, it))),
      result,
      above,
    );
    const refused = process.platform === 'darwin' ? refusedWrites(places, evidence) : [];
    const opened = await addGrants(ask, result.violations, [...hidden, ...refused]).catch(
      () => undefined,
    );
    const grantFor = (place: string) => {
      if (opened?.write.has(place) && evidence.copiesTo(place)) return { write: [place] };
      return opened?.read.has(place) ? { read: [place] } : undefined;
    };
    addHints(result, [
      ...(above ? [makeHint('repository-above', [above])] : []),
      ...hidden.map(({ path, read }) =>
        makeHint(
          read.reason?.kind === 'outside' ? 'hidden-path' : 'hidden-path/denied',
          [path],
          grantFor(path),
        ),
      ),
      ...refused.map(({ path }) =>
        makeHint('refused-write', [path], opened?.write.has(path) ? { write: [path] } : undefined),
      ),
    ]);
  })();
}

/**
 * Changes `ended.result`. It returns a promise only where the rules have to be asked, which is never
 * for a command that succeeded with no violation and printed no file error. Hints are a courtesy, so
 * it never fails: a session that was closed meanwhile only leaves some out.
 */
export function diagnose(ended: EndedCommand): Promise<void> | undefined {
  const { request, result, failure, sample } = ended;
  if (result.jobsEnded) addHints(result, [makeHint('jobs-ended')]);
  if ('jobsEnded' in result) delete result.jobsEnded;
  if (!result.sandboxed) return undefined;
  // A command that was stopped, or went over a limit, did not fail for what it could not see.
  const failed = failure ? failure.code === SandboxErrorCode.TIMEOUT : result.exitCode !== 0;
  try {
    const evidence = new Evidence(request, result, sample, failed);
    addHints(result, hintsFromResult(evidence));
    const asked = askRules(rulesOf(ended.session, request), evidence, ended.allowed)?.catch(
      () => {},
    );
    const ssh = sshHint(evidence);
    return ssh ? Promise.all([ssh, asked]).then(([hint]) => addHints(result, [hint])) : asked;
  } catch {
    return undefined;
  }
}
