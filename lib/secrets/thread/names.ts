const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

export const isLoopback = (host: string): boolean => LOOPBACK.includes(host);

/** The names that stand for the same server. The network rules take the loopback's for one. */
export const namesOf = (host: string): string[] => (isLoopback(host) ? LOOPBACK : [host]);
