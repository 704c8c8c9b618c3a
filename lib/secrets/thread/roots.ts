/** The certificates that the user trusts. Servers are verified by them, and commands get them too. */
import { readFileSync } from 'node:fs';
import tls from 'node:tls';

/** Where Debian, Fedora, SUSE and macOS keep the system's. */
const SYSTEM_FILES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

export interface Roots {
  pem: string;
  context: tls.SecureContext;
}

let latest: { files: string; roots: Roots } | undefined;

function certificatesIn(file: string): string[] {
  try {
    return readFileSync(file, 'latin1').match(CERTIFICATE) ?? [];
  } catch {
    return [];
  }
}

export function rootsWith(files: string[]): Roots {
  if (latest?.files === files.join()) return latest.roots;
  // From Node 22.15, this reads the keychain or Windows' store.
  const { getCACertificates } = tls as { getCACertificates?(kind: 'system'): string[] };
  const all = [
    ...tls.rootCertificates,
    ...(getCACertificates?.('system') ?? []),
    ...[...(process.platform === 'win32' ? [] : SYSTEM_FILES), ...new Set(files)].flatMap(
      certificatesIn,
    ),
  ];
  const ca = [...new Map(all.map((pem) => [pem.replace(/\s/g, ''), pem.trim()])).values()];
  const roots = { pem: `${ca.join('\n')}\n`, context: tls.createSecureContext({ ca }) };
  latest = { files: files.join(), roots };
  return roots;
}
