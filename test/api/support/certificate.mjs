import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { scratchFolder } from './scratch.mjs';

/** A certificate for the loopback, and the file of its authority. */
export function makeCertificate() {
  const folder = scratchFolder();
  const read = (name) => fs.readFileSync(`${folder}/${name}`, 'utf8');
  const script = `key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    openssl req -x509 $key -subj /CN=test-ca-$$ -addext keyUsage=keyCertSign -keyout ca.key -out ca.pem
    openssl req -x509 $key -subj /CN=test -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \\
      -addext subjectAltName=DNS:localhost -keyout key -out cert`;
  execFileSync('sh', ['-ec', script], { cwd: folder, stdio: 'ignore' });
  return { key: read('key'), cert: read('cert'), authority: `${folder}/ca.pem` };
}
