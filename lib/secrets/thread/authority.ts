/** A certificate authority whose key exists only in this thread's memory. */
import {
  createHash,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  sign,
  X509Certificate,
} from 'node:crypto';
import { isIP } from 'node:net';
import { AsnConvert, OctetString } from '@peculiar/asn1-schema';
import * as x509 from '@peculiar/asn1-x509';
import { namesOf } from './names.js';

const DAY_MS = 86_400_000;
const ECDSA_WITH_SHA256 = '1.2.840.10045.4.3.2';
const COMMON_NAME = '2.5.4.3';
/** A wildcard host lets a command choose any number of names. */
const MAX_CACHED = 256;

class NamedKey {
  readonly privateKey: KeyObject;
  readonly publicKey: Buffer;
  readonly keyId: Buffer;
  readonly name: x509.Name;

  /** `title` must not look like a host's name, which clients would hold to the constraints. */
  constructor(title: string) {
    const pair = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    this.privateKey = pair.privateKey;
    this.publicKey = pair.publicKey.export({ type: 'spki', format: 'der' });
    this.keyId = createHash('sha256').update(this.publicKey).digest().subarray(0, 20);
    const value = new x509.AttributeValue({
      utf8String: `${title} ${this.keyId.toString('hex', 0, 6)}`,
    });
    const part = new x509.AttributeTypeAndValue({ type: COMMON_NAME, value });
    this.name = new x509.Name([new x509.RelativeDistinguishedName([part])]);
  }
}

const bytesOf = (buffer: Buffer): ArrayBuffer => new Uint8Array(buffer).buffer;

function extension(extnID: string, critical: boolean, value: unknown): x509.Extension {
  return new x509.Extension({
    extnID,
    critical,
    extnValue: new OctetString(AsnConvert.serialize(value)),
  });
}

/** Returns the certificate in PEM. */
function issue(issuer: NamedKey, subject: NamedKey, extensions: x509.Extension[]): string {
  const signatureAlgorithm = new x509.AlgorithmIdentifier({ algorithm: ECDSA_WITH_SHA256 });
  const keyIdentifier = new x509.KeyIdentifier(issuer.keyId);
  const tbsCertificate = new x509.TBSCertificate({
    version: x509.Version.v3,
    serialNumber: bytesOf(Buffer.concat([Buffer.of(1), randomBytes(15)])),
    signature: signatureAlgorithm,
    issuer: issuer.name,
    validity: new x509.Validity({
      notBefore: new Date(Date.now() - DAY_MS),
      notAfter: new Date(Date.now() + 365 * DAY_MS),
    }),
    subject: subject.name,
    subjectPublicKeyInfo: AsnConvert.parse(subject.publicKey, x509.SubjectPublicKeyInfo),
    extensions: new x509.Extensions([
      extension(
        x509.id_ce_subjectKeyIdentifier,
        false,
        new x509.SubjectKeyIdentifier(subject.keyId),
      ),
      extension(
        x509.id_ce_authorityKeyIdentifier,
        false,
        new x509.AuthorityKeyIdentifier({ keyIdentifier }),
      ),
      ...extensions,
    ]),
  });
  const signed = Buffer.from(AsnConvert.serialize(tbsCertificate));
  const signatureValue = bytesOf(sign('sha256', signed, issuer.privateKey));
  const certificate = new x509.Certificate({ tbsCertificate, signatureAlgorithm, signatureValue });
  return new X509Certificate(Buffer.from(AsnConvert.serialize(certificate))).toString();
}

/** In PEM. */
interface Identity {
  cert: string;
  key: string | Buffer;
}

export class Authority {
  readonly certificate: string;
  readonly #own = new NamedKey('Qiming Sandbox CA');
  readonly #server = new NamedKey('Qiming Sandbox');
  readonly #identities = new Map<string, Identity>();

  /** It can vouch for these names and their subdomains, and for no other name. */
  constructor(names: string[]) {
    const subtrees = (names.length > 0 ? names : ['invalid']).map(
      (dNSName) => new x509.GeneralSubtree({ base: new x509.GeneralName({ dNSName }) }),
    );
    const permittedSubtrees = new x509.GeneralSubtrees(subtrees);
    this.certificate = issue(this.#own, this.#own, [
      extension(
        x509.id_ce_basicConstraints,
        true,
        new x509.BasicConstraints({ cA: true, pathLenConstraint: 0 }),
      ),
      extension(x509.id_ce_keyUsage, true, new x509.KeyUsage(x509.KeyUsageFlags.keyCertSign)),
      extension(x509.id_ce_nameConstraints, true, new x509.NameConstraints({ permittedSubtrees })),
    ]);
  }

  /** What a server needs to pass for `host`, a name or an address. */
  identityFor(host: string): Identity {
    const known = this.#identities.get(host);
    if (known) return known;
    const names = namesOf(host).map(
      (name) => new x509.GeneralName(isIP(name) ? { iPAddress: name } : { dNSName: name }),
    );
    const cert = issue(this.#own, this.#server, [
      extension(x509.id_ce_subjectAltName, false, new x509.SubjectAlternativeName(names)),
      extension(x509.id_ce_extKeyUsage, false, new x509.ExtendedKeyUsage([x509.id_kp_serverAuth])),
    ]);
    const key = this.#server.privateKey.export({ type: 'pkcs8', format: 'pem' });
    if (this.#identities.size === MAX_CACHED) this.#identities.clear();
    this.#identities.set(host, { cert, key });
    return { cert, key };
  }
}
