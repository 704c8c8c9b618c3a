/** A reason as the core packs it: the four fields of native/base/reason.h. */
const SEPARATOR = '\x1f';

export const OUTSIDE_WRITE = ['outside', 'allowWrite', '', 'outside allowWrite'].join(SEPARATOR);

/** Returns the English sentence, which is the last field. */
export const reasonText = (packed: string) => packed.split(SEPARATOR).slice(3).join(SEPARATOR);
