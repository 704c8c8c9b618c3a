/** What a model is told of the sandbox before it starts. */
import { DEFAULT_CONFIG } from '../base/defaults.js';
import type { SandboxConfig, SandboxSettings } from '../base/types.js';

function listDenied(entries: string[]): string {
  return entries.map((entry) => entry.replace(/^!(.*)/s, '(except $1)')).join(', ');
}

/** `config` is in the flat form. */
export function describeSandbox(
  workspace: string,
  config: SandboxConfig,
  stored?: SandboxSettings,
  mountPath?: string,
): string {
  const rules = { ...DEFAULT_CONFIG, ...stored?.filesystem, ...stored?.network, ...config };
  const online = config.networkEnabled ?? stored?.network.enabled;
  const domains =
    rules.allowedDomains.length > 0 ? `, to ${rules.allowedDomains.join(', ')} only` : '';
  const readable = [
    ...rules.allowRead.filter((it) => !rules.allowWrite.includes(it)),
    "the system's tools",
  ];
  return [
    `Your tools run in a sandbox, for the project in ${workspace}.`,
    ...(mountPath
      ? [`- To bash the project is ${mountPath}, and the system is not the user's.`]
      : []),
    `- They write only in: ${rules.allowWrite.join(', ')}; and in $TMPDIR. "." is the project.`,
    `- They never write: ${listDenied([...rules.denyWrite, "git's hooks"])}.`,
    `- They read those places and ${readable.join(', ')}, but never: ${listDenied(rules.denyRead)}.`,
    `- The network is ${online ? `on${domains}` : 'off'}. Start a server with background, and give the user its URL from get-preview-url.`,
    ...((config.sshAgent ?? stored?.sshAgent)
      ? ["- ssh and git log in and sign through the user's SSH agent, with their host aliases."]
      : []),
    ...Object.entries(config.secrets ?? {}).flatMap(([name, secret]) =>
      secret
        ? [
            `- $${name} is a stand-in that works in the headers of HTTPS requests to ${secret.hosts.join(', ')}.`,
          ]
        : [],
    ),
    '- A refusal is final, unless the result says how to ask the user. Do not try again or work round it: tell the user what you need.',
  ].join('\n');
}
