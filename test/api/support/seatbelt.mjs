// Reads a Seatbelt profile back, and decides as macOS is known to: the last rule that matches wins,
// and a rule that names an operation is asked before one that names its family.
import assert from 'node:assert/strict';

const TOKEN = /\s+|;.*|(#?"(?:[^"\\]|\\.)*"|[()]|[^\s()";]+)/gy;

function parse(text) {
  const open = [[]];
  let end = 0;
  for (const match of text.matchAll(TOKEN)) {
    const [whole, token] = match;
    end = match.index + whole.length;
    if (token === '(') open.push([]);
    else if (token === ')') open.at(-2).push(open.pop());
    else if (token?.startsWith('#"')) open.at(-1).push({ text: token.slice(2, -1) });
    else if (token?.startsWith('"')) open.at(-1).push({ text: JSON.parse(token) });
    else if (token) open.at(-1).push(token);
  }
  assert.deepEqual([open.length, end], [1, text.length], 'the profile is not well formed');
  return open[0];
}

/** Seatbelt's expressions read bytes. */
const bytes = (text) => Buffer.from(text).toString('latin1');
const isBelow = (path, folder) => path.startsWith(folder === '/' ? '/' : `${folder}/`);

/**
 * Returns `(operation, subject) => allowed`, whose `errorOf` gives the errno of a refusal instead. A
 * subject has some of `path`, `type`, `remote`, `local`, `name`, `xpc` and `target`.
 */
export function readProfile({ profile, parameters }) {
  const given = { TERMINAL: '/dev/null', SCRIPT: '/script', ...parameters };
  const textOf = (form) => {
    if (form[0] === 'string-append') return form.slice(1).map(textOf).join('');
    const text = form[0] === 'param' ? given[form[1].text] : form.text;
    assert.ok(Buffer.byteLength(text) <= 1025, 'a string is too long');
    return text;
  };
  const compile = ([kind, ...args]) => {
    if (kind.startsWith('require-')) {
      const parts = args.map(compile);
      assert.ok(parts.length > 0);
      if (kind === 'require-all') return (it) => parts.every((part) => part(it));
      return (it) => parts.some((part) => part(it)) === (kind === 'require-any');
    }
    if (kind === 'vnode-type') return ({ type }) => type === args[0];
    if (kind === 'target') return ({ target }) => target === args[0];
    if (kind === 'xpc-service-name-prefix') return ({ xpc }) => xpc?.startsWith(args[0].text);
    if (kind === 'remote' && args[0] === 'unix-socket') return compile(args[1]);
    if (kind === 'remote' || (kind === 'local' && args[0] !== 'unix-socket')) {
      const wanted = args[1].text.split(':');
      assert.match(wanted[0], /^(\*|localhost)$/, 'Seatbelt takes no other host');
      return (it) =>
        (args[0] === 'ip' || args[0] === (it.protocol ?? 'tcp')) &&
        it[kind]?.split(':').every((part, at) => wanted[at] === '*' || wanted[at] === part);
    }
    if (!['literal', 'subpath', 'path-ancestors', 'regex', 'global-name'].includes(kind)) {
      return () => false;
    }
    const text = textOf(args[0]);
    const regex = kind === 'regex' && new RegExp(bytes(text));
    return ({ path = '\0', name }) => {
      if (regex) return regex.test(bytes(path));
      if (kind === 'global-name') return name === text;
      if (kind === 'path-ancestors') return isBelow(text, path);
      return path === text || (kind === 'subpath' && isBelow(path, text));
    };
  };
  const [version, ...forms] = parse(profile);
  assert.deepEqual(version, ['version', '1']);
  const rules = forms
    .filter((form) => form[0] !== 'if' || form[1][0] !== 'param' || form[1][1].text in given)
    .map((form) => (form[0] === 'if' ? form[2] : form))
    .reverse()
    .map(([action, ...rest]) => {
      assert.ok(action === 'allow' || action === 'deny', action);
      const filters = rest.filter((it) => Array.isArray(it) && it[0] !== 'with').map(compile);
      const matches = (it) => filters.length === 0 || filters.some((filter) => filter(it));
      return {
        allows: action === 'allow',
        operations: rest.filter((it) => !Array.isArray(it)),
        errno: rest.find((it) => it[0] === 'with' && it[1] === 'errno')?.[2] ?? 'EPERM',
        matches,
      };
    });
  const errorOf = (operation, subject = {}) => {
    for (const name of [operation, operation.replace(/-[^-]+$/, '*'), 'default']) {
      // "default" does not reach an XPC service.
      if (name === 'default' && subject.xpc) break;
      const rule = rules.find((it) => it.operations.includes(name) && it.matches(subject));
      if (rule) return rule.allows ? undefined : rule.errno;
    }
    return undefined;
  };
  return Object.assign((operation, subject) => !errorOf(operation, subject), { errorOf });
}
