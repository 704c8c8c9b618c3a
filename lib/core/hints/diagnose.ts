/** Adds `hints` to a result, and `grant` to its violations. It serves every back end. */
import path from 'node:path';
import type { CommandRequest, Diagnosis } from '../../addon/binding.js';
import type { BackendResult } from '../../backends/backend.js';
import { type Failure, SandboxErrorCode } from '../../base/errors.js';
import { isInside, realPath } from '../../base/host.js';
import type { ExecuteResult, Hint } from '../../base/types.js';
import { findWorkspace } from '../../base/workspace.js';
import type { Session } from '../session.js';
import { Evidence } from './evidence.js';
import { type AskRules, isPathOutside, isUnlistedDestination, tryGrants } from './grants.js';
import { makeHint } from './messages.js';
import { namedPaths } from './named-paths.js';
import type { OutputSample } from './output-sample.js';
import { hintsFromResult } from './signs.js';

const MAX_HIDDEN_PATHS = 3;

export interface EndedCommand {
  session: Session;
  request: CommandRequest;
  result: BackendResult;
  failure: Failure | undefined;
  sample: OutputSample;
}

function addHints(result: ExecuteResult, hints: Hint[]): void {
  if (hints.length > 0) result.hints = [...hints, ...(result.hints ?? [])];
}

function repositoryAbove(workspace: string): string | undefined {
  const top = findWorkspace(workspace);
  return top === workspace ? undefined : top;
}

function rulesOf({ session, request }: EndedCommand): AskRules {
  const { workspace, layers, protect, hide, hostEnv, env } = request;
  const rules = { workspace, layers, protect, hide, hostEnv, env };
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

/** Returns undefined if there is nothing to ask. */
function askRules(ask: AskRules, evidence: Evidence): Promise<void> | undefined {
  const { request, result, failed } = evidence;
  const files = result.violations.filter(isPathOutside);
  const sites = result.violations.filter(isUnlistedDestination);
  const named = failed ? namedPaths(evidence) : [];
  const top = failed ? repositoryAbove(request.workspace) : undefined;
  const paths = [
    ...files.map((it) => it.target),
    ...named,
    ...(top ? [path.join(top, '.git')] : []),
  ];
  if (paths.length + sites.length === 0) return undefined;

  return (async () => {
    const places = paths.length > 0 ? (await ask(paths, [])).paths : [];
    const above = top !== undefined && !places.pop()?.read.allowed ? top : undefined;
    const hidden = hiddenPlaces(places.slice(files.length), result, above);
    const wanted = [...hidden, ...places.slice(0, files.length)].flatMap((place) =>
      place?.grantable ? [place.path] : [],
    );
    const targets = sites.map((it) => it.target);
    const opened = await tryGrants(ask, wanted, targets).catch(() => undefined);

    for (const violation of [...files, ...sites]) {
      const { operation, target } = violation;
      const list = operation === 'read' || operation === 'write' ? operation : 'domains';
      if (opened?.[list].has(target)) violation.grant = { [list]: [target] };
    }
    addHints(result, [
      ...(above ? [makeHint('repository-above', [above])] : []),
      ...hidden.map(({ path, read }) =>
        makeHint(
          read.reason?.kind === 'outside' ? 'hidden-path' : 'hidden-path/denied',
          [path],
          opened?.read.has(path) ? { read: [path] } : undefined,
        ),
      ),
    ]);
  })();
}

/**
 * Changes `ended.result`. It returns a promise only where the rules have to be asked, which is never
 * for a command that succeeded with no violation. Hints are a courtesy, so it never fails: a session
 * that was closed meanwhile only leaves some out.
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
    return askRules(rulesOf(ended), evidence)?.catch(() => {});
  } catch {
    return undefined;
  }
}
