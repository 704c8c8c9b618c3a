/** The hints that the result alone shows, with no question to the rules. */
import path from 'node:path';
import { realPath } from '../../base/host.js';
import { readPackageJson } from '../../base/package-files.js';
import type { Hint } from '../../base/types.js';
import type { Evidence } from './evidence.js';
import { makeHint } from './messages.js';

/** In git's own words, since other tools start a line with "error:" too. */
const GIT_WAS_REFUSED =
  /^(error|fatal|warning): (unable to (unlink|rmdir|create (file|symlink))|cannot create directory at|could not (lock|write) config file|could not create (work tree|leading dir)|Unable to create '.*\.lock')/;
const GIT_WRITES =
  /^git( -\S+( [^-]\S*)?)* (am|apply|checkout|cherry-pick|clean|clone|lfs|merge|mv|pull|rebase|reset|restore|revert|rm|stash|submodule|switch|worktree)( |$)/;

const NAMES_A_PRIVILEGED_PROGRAM = /\b(sudo|su|doas|pkexec|docker|podman|nerdctl|bwrap|unshare)\b/;
const PRIVILEGED = /^(sudo|su|doas|pkexec)( |$)/;
const PRIVILEGES_REFUSED = /^(sudo|su|doas|pkexec): |\b(sudo|doas|pkexec): (command )?not found/;
const NO_NEW_PRIVILEGES = /^sudo: .*(no new privileges|owned by uid|effective uid is not 0)/;
const CONTAINER = /^(docker|docker-compose|podman|nerdctl|bwrap|unshare)( |$)/;
const CONTAINER_REFUSED =
  /\b(docker|podman|nerdctl|bwrap|unshare|clone|namespace)\b.*(not found|not permitted|permission|cannot connect)/i;
const NO_ENGINE = /connect to the docker (daemon|API)/i;
const ENGINE_SOCKET = /\/(docker|podman|containerd)\.sock$/;
const NESTED_SEATBELT = /\bsandbox_(apply|init)\b.*not permitted/i;
const CHROMIUM_REFUSED = /\bbootstrap_check_in\b.*Permission denied/;

let agentConfig: { file: RegExp; dependency: RegExp } | undefined;

/** The patterns hold at any depth, and one that names a folder holds for all that is in it. */
function agentConfigPatterns(): NonNullable<typeof agentConfig> {
  const anyOf = (patterns: string[]) => {
    const sources = patterns.map((it) => it.replace(/[^\w*/]/g, '\\$&').replaceAll('*', '[^/]*'));
    return new RegExp(`/(${sources.join('|')})(/|$)`, process.platform === 'linux' ? '' : 'i');
  };
  agentConfig ??= {
    file: anyOf(Object(readPackageJson('config/protected.json')).agentConfig),
    dependency: anyOf(Object(readPackageJson('config/toolchains.json')).dependencyFolders),
  };
  return agentConfig;
}

function hostRuns({ request, result: { changes } }: Evidence): Hint[] {
  if (!changes?.length) return [];
  const { file, dependency } = agentConfigPatterns();
  const slashed = (name: string) => (path.sep === '/' ? name : name.replaceAll(path.sep, '/'));
  const likely = changes.filter((it) => it.kind !== 'deleted' && file.test(slashed(it.path)));
  if (likely.length === 0) return [];
  const workspace = realPath(request.workspace);
  const paths = likely
    .map((change) => change.path)
    .filter((name) => {
      const inside = slashed(name.slice(workspace.length));
      return name.startsWith(workspace + path.sep) && file.test(inside) && !dependency.test(inside);
    });
  return paths.length > 0 ? [makeHint('host-runs', paths)] : [];
}

/** A violation does not say which program was refused, so that is told from what was printed. */
function gitIncomplete(evidence: Evidence): Hint[] {
  const writes = evidence.result.violations.filter(({ operation }) => operation === 'write');
  const others = writes.filter(({ reason }) => reason?.kind !== 'git-hook');
  const hints = others.length < writes.length ? [makeHint('git-incomplete/hooks')] : [];
  if (others.length === 0) return hints;
  const errors = evidence.lines.filter((line) => /denied|not permitted|read-only/i.test(line));
  const unexplained = ({ target }: { target: string }) =>
    !errors.some((line) => line.includes(path.basename(target)));
  const byGit =
    evidence.printed(GIT_WAS_REFUSED) || (evidence.ran(GIT_WRITES) && others.some(unexplained));
  return byGit ? [makeHint('git-incomplete'), ...hints] : hints;
}

function unsupported(evidence: Evidence): Hint[] {
  const { failed, result } = evidence;
  if (!failed && !result.violations.length && !NAMES_A_PRIVILEGED_PROGRAM.test(evidence.script))
    return [];
  const privileges =
    evidence.printed(NO_NEW_PRIVILEGES) ||
    (evidence.ran(PRIVILEGED) && (failed || evidence.printed(PRIVILEGES_REFUSED)));
  const container =
    result.violations.some(({ target }) => ENGINE_SOCKET.test(target)) ||
    (evidence.ran(CONTAINER) &&
      (evidence.printed(CONTAINER_REFUSED) || evidence.printed(NO_ENGINE)));
  const udp =
    result.violations.some(({ reason }) => reason?.kind === 'udp') ||
    (evidence.ran(/^ping6? /) &&
      evidence.printed(/^ping6?: .*(socket|permitted|denied|unreachable)/i));
  return [
    ...(privileges ? [makeHint('unsupported/privileges')] : []),
    ...(container ? [makeHint('unsupported/container')] : []),
    ...(evidence.printed(NESTED_SEATBELT) ? [makeHint('unsupported/nested')] : []),
    ...(evidence.printed(CHROMIUM_REFUSED) ? [makeHint('unsupported/chromium')] : []),
    ...(udp ? [makeHint('unsupported/udp')] : []),
  ];
}

export function hintsFromResult(evidence: Evidence): Hint[] {
  return [...unsupported(evidence), ...gitIncomplete(evidence), ...hostRuns(evidence)];
}
