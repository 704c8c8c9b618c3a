/**
 * A value that is replaced only after a check that takes time. Whoever asks meanwhile gets the
 * promise of the new value, so that nothing runs under the rules that it was meant to replace.
 */
export class ValidatedValue<T> {
  #accepted: T;
  #pending: Promise<T> | undefined;

  constructor(initial: T) {
    this.#accepted = initial;
  }

  /** The last value that passed its check. */
  get accepted(): T {
    return this.#accepted;
  }

  get latest(): T | Promise<T> {
    return this.#pending ?? this.#accepted;
  }

  /** Takes the value if `checked` resolves. Proposals take effect in the order they were made. */
  propose(checked: Promise<T>): Promise<T> {
    const pending: Promise<T> = Promise.allSettled([checked, this.#pending]).then(([outcome]) => {
      if (this.#pending === pending) this.#pending = undefined;
      if (outcome.status === 'rejected') throw outcome.reason;
      this.#accepted = outcome.value;
      return outcome.value;
    });
    this.#pending = pending;
    return pending;
  }
}
