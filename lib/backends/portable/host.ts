/** What a worker asks of the app's thread. It blocks meanwhile, since Python cannot await. */
import { parentPort, receiveMessageOnPort, threadId, workerData } from 'node:worker_threads';
import type { OutputStream } from '../../base/types.js';
import type { HttpAnswer, HttpRequest, HttpResponse, Report, Setup } from './messages.js';

const MAX_REDIRECTS = 20;
const PIECE = 256 << 10;

export const { runtime, lock, answered, replies }: Setup = workerData;
/** Taken now, since just-bash hides such globals while a script runs. */
const { compareExchange, notify, store, wait } = Atomics;
const never = new Int32Array(new SharedArrayBuffer(4));

export function tell(report: Report): void {
  parentPort?.postMessage(report);
}

function ask(report: Report): unknown {
  store(answered, 0, 0);
  tell(report);
  wait(answered, 0, 0);
  return receiveMessageOnPort(replies)?.message;
}

export function write(stream: OutputStream, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length; at += PIECE)
    ask({ kind: 'output', stream, bytes: new Uint8Array(bytes.subarray(at, at + PIECE)) });
}

export function sleep(milliseconds: number): void {
  wait(never, 0, 0, milliseconds);
}

/** No other command of this app changes a name between a check and what it allows. */
export function exclusively<Result>(work: () => Result): Result {
  for (let holder = 1; holder; ) {
    holder = compareExchange(lock, 0, 0, threadId);
    if (holder) wait(lock, 0, holder);
  }
  try {
    return work();
  } finally {
    store(lock, 0, 0);
    notify(lock, 0);
  }
}

/** A login goes to no other server than the one that it was meant for. */
function redirected(request: HttpRequest, status: number, location: string): HttpRequest {
  const url = new URL(location, request.url);
  const repeats = status > 303 || request.method === 'HEAD';
  const dropped = [
    ...(url.origin === new URL(request.url).origin ? [] : ['authorization', 'cookie', 'host']),
    ...(repeats ? [] : ['content-length', 'content-type']),
  ];
  const kept = Object.entries(request.headers).filter(
    ([name]) => !dropped.includes(name.toLowerCase()),
  );
  const next = { ...request, url: url.href, headers: Object.fromEntries(kept) };
  return repeats ? next : { ...next, method: 'GET', body: undefined };
}

export function fetchNow(first: HttpRequest, follow: boolean): HttpResponse & { url: string } {
  for (let request = first, hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const answer = ask({ kind: 'http', request }) as HttpAnswer;
    if ('error' in answer) throw new Error(answer.error);
    const { status, headers } = answer;
    if (!follow || !headers.location || ![301, 302, 303, 307, 308].includes(status))
      return { ...answer, url: request.url };
    request = redirected(request, status, headers.location);
  }
  throw new Error(`there were over ${MAX_REDIRECTS} redirects`);
}
