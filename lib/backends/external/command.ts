/** Joins a command in the engine to its external slot. native/run/external_slot.c is the other end. */
import { isDeepStrictEqual } from 'node:util';
import { type Admission, type CommandRequest, Reply, rulesIn } from '../../addon/binding.js';
import { type Failure, messageOf, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import type { CommandControl, CommandEvents } from '../backend.js';
import type { CoreSession } from '../native.js';
import { CommandNetwork } from './network.js';
import type { Runner, Slot } from './runner.js';

function failureOf(error: unknown): Failure {
  if (!(error instanceof SandboxError))
    return { code: SandboxErrorCode.EXECUTION_FAILED, message: messageOf(error), cause: error };
  const { code, message, field, cause } = error;
  return cause === undefined ? { code, message, field } : { code, message, field, cause };
}

export interface CommandHooks {
  /** Comes before anything runs. */
  admitted(admission: Admission): void;
  ended(): void;
}

export function startExternal(
  core: CoreSession,
  runner: Runner,
  request: CommandRequest,
  events: CommandEvents,
  hooks: CommandHooks,
): CommandControl {
  let traits = runner.traits();
  let slot: Slot | undefined;
  /** What the caller did before the slot was open. */
  let waiting: ((slot: Slot) => void)[] | undefined = [];
  /** The engine's copy of it lacks the `field` and the `cause`. */
  let failure: Failure | undefined;
  let ended = false;
  const destinations = new Map<number, string>();
  const viewed = () => ({ ...request, view: { ...runner.view, ...traits } });

  const engine = core.start(viewed(), {
    started: () => events.started(),
    output: (stream, bytes) => events.output(stream, bytes),
    written: () => {},
    admitted: (admission, policy) => reserve(admission, policy).catch(fail),
    orders(frames, stop) {
      const actions = waiting;
      waiting = undefined;
      if (actions) slot?.open();
      slot?.orders(frames, stop);
      for (const action of actions ?? []) drive(action);
    },
    asked(question) {
      if (question.operation === 'network') destinations.set(question.id, question.target);
      events.asked?.(question);
    },
    violated: (violations) => events.violated?.(violations),
    scriptEnded: (result) => events.scriptEnded?.(result),
    ended(cause, result) {
      ended = true;
      network.close();
      slot?.release();
      hooks.ended();
      events.ended(cause && failure?.message.startsWith(cause.message) ? failure : cause, result);
    },
  });
  const network = new CommandNetwork(core, engine.id, { ...rulesIn(request), view: runner.view });

  async function reserve(admission: Admission, policy: Buffer): Promise<void> {
    const { feed, report } = engine;
    const written = () => queueMicrotask(() => ended || events.written());
    hooks.admitted(admission);
    const found = await runner.reserve({
      request,
      admission,
      policy,
      network,
      feed,
      report,
      written,
    });
    if (!ended && isDeepStrictEqual(found.traits, traits)) {
      slot = found;
      report({ kind: 'ready' });
      return;
    }
    // The slot is not as was assumed, so the engine must decide again whether it is strong enough.
    found.release();
    traits = found.traits;
    engine.restart(viewed());
  }

  function fail(error: unknown): void {
    failure = failureOf(error);
    engine.report({ kind: 'ended', failure: { code: failure.code, message: failure.message } });
  }

  function drive(action: (slot: Slot) => void): void {
    if (ended) return;
    if (waiting) waiting.push(action);
    else action(slot as Slot);
  }

  return {
    ...engine,
    write(data) {
      const copy = Buffer.from(data);
      drive((it) => it.write(copy));
    },
    endInput: () => drive((it) => it.endInput()),
    pause: (stream, paused) => drive((it) => it.pause(stream, paused)),
    signal: (signal) => drive((it) => (it.signal ? it.signal(signal) : engine.signal(signal))),
    setNetwork(changed) {
      const reaches = engine.setNetwork(changed);
      if (reaches) network.change({ ...changed, view: runner.view });
      return reaches;
    },
    answer(question, reply) {
      const destination = destinations.get(question);
      if (destinations.delete(question) && reply !== Reply.No)
        network.approved.add(destination as string);
      engine.answer(question, reply);
    },
  };
}
