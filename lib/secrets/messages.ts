/** What the app and its decrypting thread say to each other, on a port for each command. */
import type { MessagePort } from 'node:worker_threads';

/** Sent to the thread with the command's port. Closing that port ends the command's secrets. */
export interface Registration {
  port: MessagePort;
  /** Shared memory, which is 1 once the app takes no more reports. No value is sent after that. */
  ended: Int32Array;
  /** Commands with the same name here share a certificate authority. */
  authority: string;
  /** In the order of the gateway's bits. One that `renews` is asked for before each request. */
  secrets: { name: string; standIn: string; value: string; hosts: string[]; renews: boolean }[];
  /** The app's variables that name files of trusted certificates. */
  rootFiles: string[];
}

/** Answers `renew`, with no value if the function failed. */
export interface Renewal {
  name: string;
  value?: string;
}

export type Report =
  /** `bundle` has the usual roots and the authority's certificate, in PEM. */
  | { kind: 'ready'; port: number; token: string; bundle: string; bundleName: string }
  | { kind: 'renew'; name: string }
  | { kind: 'used'; name: string; host: string }
  /** The command began TLS with a host; it then sent a request; the host's certificate failed. */
  | { kind: 'greeted' | 'requested' | 'unverified'; host: string };
