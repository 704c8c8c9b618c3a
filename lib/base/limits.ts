/** The longest delay that Node's timers take. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** As many as a result lists: QS_MOST_VIOLATIONS and QS_MOST_CHANGES. */
export const MAX_VIOLATIONS = 1000;
export const MAX_CHANGES = 10_000;
