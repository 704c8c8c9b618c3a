/**
 * Since the revision 2026-07-28 a server sends no requests. It answers a call with its question,
 * and the client repeats the call with the user's answer. The tool keeps running between the two.
 */
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  type CallToolResult,
  type InputRequiredResult,
  inputRequired,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { AskHandler, AskRequest } from '../../base/settings-types.js';
import { answerOf, formOf } from './form.js';

/** Runs the tool, and puts its questions through `ask`. */
export type Work = (signal: AbortSignal, ask: AskHandler) => Promise<CallToolResult>;

interface Question {
  request: AskRequest;
  respond(response: unknown): void;
}

/** How many calls may wait for their next round. The oldest is ended first. */
const MAX_WAITING = 64;
/** The call is ended this long before its question expires, so that it does not go on unwatched. */
const MARGIN_MS = 250;
const UNANSWERED: CallToolResult = {
  content: [{ type: 'text', text: 'The user did not answer in time, so the command was ended.' }],
  isError: true,
};

class RunningCall {
  readonly stop = new AbortController();
  readonly #result: Promise<CallToolResult>;
  #question: Question | undefined;
  #onQuestion = () => {};

  constructor(
    readonly identity: unknown,
    work: Work,
  ) {
    const ask: AskHandler = (request) =>
      new Promise((resolve) => {
        this.#question = { request, respond: (response) => resolve(answerOf(request, response)) };
        this.#onQuestion();
      });
    // It rejects when it is stopped. Only a call that waited too long has anybody left to tell.
    this.#result = work(this.stop.signal, ask).catch((error) => {
      if (this.stop.signal.aborted) return UNANSWERED;
      return { content: [{ type: 'text', text: String(error) }], isError: true };
    });
  }

  /** Gives the next question, or else the result. */
  async next(): Promise<{ question: Question } | { result: CallToolResult }> {
    const asked = new Promise<void>((resolve) => {
      this.#onQuestion = resolve;
      if (this.#question?.request.signal.aborted === false) resolve();
    });
    const result = await Promise.race([this.#result, asked]);
    if (result) return { result };
    const question = this.#question as Question;
    this.#question = undefined;
    return { question };
  }
}

export class Rounds {
  /** By a random `requestState`, which serves once. */
  readonly #waiting = new Map<
    string,
    { call: RunningCall; question: Question; timer: NodeJS.Timeout }
  >();

  /** `identity` is the tool's name and arguments, which each round of a call must repeat. */
  async serve(
    identity: unknown,
    { mcpReq }: ServerContext,
    work: Work,
  ): Promise<CallToolResult | InputRequiredResult> {
    mcpReq.signal.throwIfAborted();
    const state = mcpReq.requestState<string>();
    const call =
      state === undefined
        ? new RunningCall(identity, work)
        : this.#resume(state, identity, mcpReq.inputResponses?.permission);
    const abort = () => call.stop.abort();
    mcpReq.signal.addEventListener('abort', abort);
    const next = await call.next();
    mcpReq.signal.removeEventListener('abort', abort);
    return 'result' in next ? next.result : this.#suspend(call, next.question);
  }

  #suspend(call: RunningCall, question: Question): InputRequiredResult {
    for (const [state, oldest] of this.#waiting) {
      if (this.#waiting.size < MAX_WAITING) break;
      this.#waiting.delete(state);
      oldest.call.stop.abort();
    }
    // A client that gives up between two rounds does not say so.
    const left = (question.request.expiresAt ?? 0) - Date.now() - MARGIN_MS;
    const timer = setTimeout(() => call.stop.abort(), Math.max(1, left)).unref();
    const requestState = randomUUID();
    this.#waiting.set(requestState, { call, question, timer });
    const permission = inputRequired.elicit(formOf(question.request));
    return inputRequired({ inputRequests: { permission }, requestState });
  }

  #resume(state: string, identity: unknown, response: unknown): RunningCall {
    const waiting = this.#waiting.get(state);
    if (!waiting || !isDeepStrictEqual(waiting.call.identity, identity)) {
      const message = 'This requestState has been used, has expired, or belongs to another call.';
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    }
    this.#waiting.delete(state);
    clearTimeout(waiting.timer);
    waiting.question.respond(response);
    return waiting.call;
  }
}
