/** One command's secrets, as the thread keeps them. */
import type { Registration, Renewal, Report } from '../messages.js';
import { Redaction, type Swap, swapsFor, toBytes } from './redaction.js';

/** A server may still repeat a value that has been renewed. */
const MAX_VALUES_HIDDEN = 8;
/** Of each kind. A wildcard host lets a command choose any number of names. */
const MAX_REPORTS = 1000;
/** In one request. A value may be 400 times as long as its stand-in. */
const MAX_STAND_INS = 64;
const BASIC = /^(basic +)([a-z\d+/]+=*)$/i;

type Held = Registration['secrets'][number] & {
  earlier: string[];
  /** The call of the app's function that is under way, which all requests wait for. */
  renewal?: Promise<string | undefined>;
  onRenewal?: (value: string | undefined) => void;
};

/** What one request sends on, and what its reply must not show. */
export interface Rewritten {
  headers: string[];
  redaction: Redaction;
}

export class SecretHolder {
  /** What the command's WebSockets have taken from servers and not yet passed on. */
  heldBytes = 0;
  readonly #port: Registration['port'];
  readonly #ended: Int32Array;
  readonly #secrets: Held[];
  readonly #reported = new Map<Report['kind'], Set<string>>();

  constructor({ port, ended, secrets }: Registration) {
    this.#port = port;
    this.#ended = ended;
    this.#secrets = secrets.map((secret) => ({ ...secret, earlier: [] }));
    port.on('message', ({ name, value }: Renewal) =>
      this.#secrets.find((it) => it.name === name)?.onRenewal?.(value),
    );
  }

  /** Each is sent once. Returns whether the app will have it. */
  report(report: Report): boolean {
    const key = JSON.stringify(report);
    const sent = this.#reported.get(report.kind) ?? new Set();
    if (!sent.has(key)) {
      if (sent.size === MAX_REPORTS) return false;
      this.#reported.set(report.kind, sent.add(key));
      this.#port.postMessage(report);
    }
    return Atomics.load(this.#ended, 0) === 0;
  }

  /**
   * Puts the values of the secrets in `bits` into `headers`, which alternate names and values.
   * Rejects, with a message for the command, if a value cannot be renewed or its use recorded.
   */
  async rewrite(headers: string[], bits: number, host: string): Promise<Rewritten> {
    const given = this.#secrets.filter((_, index) => bits & (1 << index));
    for (const secret of given) if (secret.renews) await this.#renew(secret);
    let count = 0;
    const use = ({ name, value }: Held) => {
      if (++count > MAX_STAND_INS)
        throw new Error(`a request may hold up to ${MAX_STAND_INS} stand-ins.`);
      if (!this.report({ kind: 'used', name, host }))
        throw new Error('the command has ended, or has sent its secrets to too many hosts.');
      return toBytes(value);
    };
    const fill = (text: string) =>
      given.reduce((rest, secret) => rest.replaceAll(secret.standIn, () => use(secret)), text);

    const swaps = this.#secrets.flatMap(({ value, earlier, standIn }) =>
      [value, ...earlier].flatMap((it) => swapsFor(it, standIn)),
    );
    const fillBasic = (whole: string, scheme: string, credentials: string) => {
      const plain = Buffer.from(credentials, 'base64').toString('latin1');
      const filled = fill(plain);
      if (filled === plain) return whole;
      swaps.push([btoa(filled), credentials] satisfies Swap);
      return scheme + btoa(filled);
    };
    return {
      headers: headers.map((text, index) =>
        index % 2 ? fill(text.replace(BASIC, fillBasic)) : text,
      ),
      redaction: new Redaction(swaps),
    };
  }

  async #renew(secret: Held): Promise<void> {
    secret.renewal ??= new Promise((resolve) => {
      secret.onRenewal = (value) => {
        secret.renewal = undefined;
        resolve(value);
      };
      this.#port.postMessage({ kind: 'renew', name: secret.name } satisfies Report);
    });
    const value = await secret.renewal;
    if (value === undefined) throw new Error(`the app could not give the value of ${secret.name}.`);
    if (value === secret.value) return;
    secret.earlier = [secret.value, ...secret.earlier].slice(0, MAX_VALUES_HIDDEN);
    secret.value = value;
  }
}
