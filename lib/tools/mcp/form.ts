/** A question of the sandbox as an elicitation's form, and the filled form as its answer. */
import type { ElicitRequestFormParams } from '@modelcontextprotocol/server';
import type { Answer, AskRequest } from '../../base/settings-types.js';
import { describeViolation } from '../../base/violation-text.js';

const MAX_QUOTED = 2000;
const LISTS = { read: 'Read', write: 'Read and write', domains: 'Connect to' } as const;

/** The model chose this text. It stays on one line, and cannot hide or reorder what is around it. */
function visible(text: string): string {
  const escaped = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escaped);
}

function quoted(text: string): string {
  const more = text.length - MAX_QUOTED;
  const rest = more > 0 ? ` and ${more} more characters that are not shown` : '';
  return visible(JSON.stringify(text.slice(0, MAX_QUOTED))) + rest;
}

function linesOf({ operation, target, rule, reason, command, cwd, ...request }: AskRequest) {
  if (operation === 'access') {
    const lists = Object.keys(LISTS) as (keyof typeof LISTS)[];
    return [
      'The agent asks for more access, until this server ends:',
      ...lists.flatMap((list) =>
        (request.grant?.[list] ?? []).map((entry) => `- ${LISTS[list]} ${quoted(entry)}`),
      ),
      `The agent's own words, which nobody has checked: ${quoted(request.explanation ?? '')}`,
    ];
  }
  const script = `The agent's command, in ${quoted(cwd)}: ${quoted(command)}`;
  if (operation === 'command')
    return [`Run a risky command in the sandbox? The risk: ${visible(rule)}.`, script];
  const refusal = describeViolation({ operation, target: quoted(target), rule, reason });
  const widens = operation === 'write' && reason?.kind === 'outside';
  return [
    `Allow what the sandbox would refuse? ${visible(refusal.replace(' refused:', ':'))}.`,
    ...(widens ? ['A yes also lets the command read it, and covers all that a folder holds.'] : []),
    script,
  ];
}

function choicesOf({ operation }: AskRequest): Map<string, Answer> {
  const choices = new Map<string, Answer>([['Deny', 'deny']]);
  if (operation !== 'access') choices.set('Allow once', 'allow');
  return choices.set('Allow for this session', 'allow-session');
}

/** The form has a field with no default, because some clients accept an empty form unasked. */
export function formOf(request: AskRequest): ElicitRequestFormParams {
  const answer = { type: 'string' as const, title: 'Answer', enum: [...choicesOf(request).keys()] };
  return {
    message: linesOf(request).join('\n'),
    requestedSchema: { type: 'object', properties: { answer }, required: ['answer'] },
  };
}

/** Whatever is not one of the form's choices is a no. */
export function answerOf(request: AskRequest, response: unknown): Answer {
  const { action, content } = Object(response);
  return (action === 'accept' && choicesOf(request).get(Object(content).answer)) || 'deny';
}
