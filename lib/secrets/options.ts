/** The option `secrets`, which is kept apart from the rules so that no value is ever serialised. */
import { loadAddon } from '../addon/loader.js';
import { toAsciiDomain } from '../base/domains.js';
import { invalid } from '../base/errors.js';
import { variableName } from '../base/host.js';
import type { Secret } from '../base/types.js';
import { checkName, checkObject, checkText, wrongType } from '../base/values.js';

/** As QS_MOST_SECRETS. */
const MAX_SECRETS = 32;
const MAX_HOSTS = 64;
/** A shorter value would turn up in replies by chance. */
const SHORTEST_VALUE = 6;
const LONGEST_VALUE = 16_384;

/** By name. `null` takes away a secret that an earlier layer gave. */
export type SecretChanges = Map<string, Secret | null>;

const ofLayer = new WeakMap<object, SecretChanges>();

/** Returns the value without the spaces, line end or BOM around it. No message quotes it. */
export function checkValue(place: string, value: unknown): string {
  const text = checkText(place, value).trim();
  if (text.length < SHORTEST_VALUE || text.length > LONGEST_VALUE)
    throw invalid(place, `must have ${SHORTEST_VALUE} to ${LONGEST_VALUE} characters.`);
  if (/\p{Cc}/u.test(text))
    throw invalid(place, 'holds a line break or a control character, which no header can carry.');
  return text;
}

function checkHost(place: string, value: unknown): string {
  const { entry, problem } = loadAddon().normaliseDomain(toAsciiDomain(checkName(place, value)));
  if (problem) throw invalid(place, `${problem}.`);
  if (/^\*(:|$)|^\*\.[^.]*$|\//.test(entry))
    throw invalid(place, 'stands for too many hosts. Name one, such as "api.example.com".');
  return entry;
}

function checkSecret(place: string, secret: unknown): Secret {
  const { value, hosts } = checkObject(place, secret, ['value', 'hosts'], `${place}.`);
  if (!Array.isArray(hosts) || hosts.length === 0 || hosts.length > MAX_HOSTS)
    throw wrongType(`${place}.hosts`, `an array of 1 to ${MAX_HOSTS} hosts`, hosts);
  return {
    value:
      typeof value === 'function'
        ? (value as Secret['value'])
        : checkValue(`${place}.value`, value),
    hosts: Array.from(hosts, (host, index) => checkHost(`${place}.hosts[${index}]`, host)),
  };
}

/** Checks the `secrets` of a config, and keeps them for `layer`, which is its checked copy. */
export function keepSecrets(layer: object, secrets: unknown): void {
  const changes: SecretChanges = new Map();
  for (const [name, secret] of Object.entries(checkObject('secrets', secrets))) {
    // A name that is no variable's may be a value in the wrong place.
    if (!/^[A-Za-z_]\w{0,99}$/.test(name))
      throw invalid('secrets', 'each key must be the name of a variable, such as GITHUB_TOKEN.');
    if (secret === undefined) continue;
    changes.set(
      variableName(name),
      secret === null ? null : checkSecret(`secrets.${name}`, secret),
    );
  }
  ofLayer.set(layer, changes);
}

/** The secrets that these layers give, the later winning for each name; undefined for none. */
export function secretsOf(layers: object[]): Map<string, Secret> | undefined {
  if (!layers.some((layer) => ofLayer.has(layer))) return undefined;
  const secrets = new Map<string, Secret>();
  for (const [name, secret] of layers.flatMap((layer) => [...(ofLayer.get(layer) ?? [])])) {
    if (secret) secrets.set(name, secret);
    else secrets.delete(name);
  }
  if (secrets.size > MAX_SECRETS) throw invalid('secrets', `a command takes up to ${MAX_SECRETS}.`);
  return secrets.size > 0 ? secrets : undefined;
}
