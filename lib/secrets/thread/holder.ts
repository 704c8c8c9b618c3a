/** One command's secrets, as the thread keeps them. */
import type { Registration, Renewal, Report } from '../messages.js';
import { Redaction, type Swap, swapsFor, toBytes } from './redaction.js';

/** A server may still repeat a value that has been renewed. */
const MAX_VALUES_HIDDEN = 8;
const MAX_REPORTS = 1000;
const BASIC = /^(basic +)([a-z\d+/]+=*)$/i;

type Held = Registration['secrets'][number] & { earlier: string[] };

/** What one request sends on, and what its reply must not show. */
export interface Rewritten {
  headers: string[];
  redaction: Redaction;
}

export class SecretHolder {
  readonly #port: Registration['port'];
  readonly #secrets: Held[];
  readonly #reported = new Set<string>();
  readonly #renewals = new Map<number, (value: string | undefined) => void>();
  #lastRenewal = 0;

  constructor({ port, secrets }: Registration) {
    this.#port = port;
    this.#secrets = secrets.map((secret) => ({ ...secret, earlier: [] }));
    port.on('message', ({ id, value }: Renewal) => {
      this.#renewals.get(id)?.(value);
      this.#renewals.delete(id);
    });
  }

  /** Each is sent once. */
  report(report: Report): void {
    const key = JSON.stringify(report);
    if (this.#reported.has(key) || this.#reported.size === MAX_REPORTS) return;
    this.#reported.add(key);
    this.#port.postMessage(report);
  }

  /**
   * Puts the values of the secrets in `bits` into `headers`, which alternate names and values.
   * Rejects if one of them cannot be renewed.
   */
  async rewrite(headers: string[], bits: number, host: string): Promise<Rewritten> {
    const given = this.#secrets.filter((_, index) => bits & (1 << index));
    for (const secret of given) if (secret.renews) await this.#renew(secret);
    const fill = (text: string) =>
      given.reduce((rest, { name, standIn, value }) => {
        if (rest.includes(standIn)) this.report({ kind: 'used', name, host });
        return rest.replaceAll(standIn, () => toBytes(value));
      }, text);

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
    const id = ++this.#lastRenewal;
    const value = await new Promise<string | undefined>((resolve) => {
      this.#renewals.set(id, resolve);
      this.#port.postMessage({ kind: 'renew', id, name: secret.name } satisfies Report);
    });
    if (value === undefined) throw new Error(`The app could not give the value of ${secret.name}.`);
    if (value === secret.value) return;
    secret.earlier = [secret.value, ...secret.earlier].slice(0, MAX_VALUES_HIDDEN);
    secret.value = value;
  }
}
