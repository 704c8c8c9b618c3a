// Fetches a Debian or Ubuntu source package with no privileges and no change to the machine.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

/** @param {string} file */
const readIfPresent = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');

/**
 * Whether an entry is the distribution's own archive rather than a vendor's.
 * @param {string[]} suites
 * @param {string[]} components
 */
function isDistribution(suites, components) {
  const codenames = readIfPresent('/etc/os-release').match(/(?<=^\w+_CODENAME="?)\w+/gm) ?? [];
  const releases = [...codenames, 'oldstable', 'stable', 'testing', 'unstable', 'sid'];
  return (
    suites.some((suite) => releases.includes(suite.replace(/-(updates|security)$/, ''))) &&
    components.some((component) => component === 'main' || component === 'universe')
  );
}

/**
 * The `deb-src` twins of the entries of a `.list` file.
 * @param {string} text
 */
function convertLines(text) {
  return [...text.matchAll(/^[ \t]*deb[ \t]+((?:\[.*?\][ \t]*)?(\S+)[ \t]+([^#\n]+))/gm)]
    .filter(([, , uri, rest]) => {
      const [suite, ...components] = rest.trim().split(/\s+/);
      return !uri.startsWith('cdrom:') && isDistribution([suite], components);
    })
    .map(([, entry]) => `deb-src ${entry}\n`)
    .join('');
}

/**
 * The `deb-src` twins of the entries of a `.sources` file.
 * @param {string} text
 */
function convertStanzas(text) {
  return text
    .replace(/^#.*\n?/gm, '')
    .split(/\n{2,}/)
    .filter((stanza) => {
      /** @param {string} name */
      const field = (name) =>
        (stanza.match(new RegExp(`^${name}:(.*)`, 'im'))?.[1] ?? '').trim().split(/\s+/);
      return field('Types').includes('deb') && isDistribution(field('Suites'), field('Components'));
    })
    .map((stanza) => `${stanza.trim().replace(/^Types:.*/im, 'Types: deb-src')}\n\n`)
    .join('');
}

/**
 * Writes an apt configuration that keeps all state in `folder`, and returns its path.
 * @param {string} folder
 */
function configureApt(folder) {
  for (const name of ['lists/partial', 'cache', 'sources']) {
    fs.mkdirSync(path.join(folder, name), { recursive: true });
  }

  const parts = '/etc/apt/sources.list.d';
  const files = fs.existsSync(parts) ? fs.readdirSync(parts).map((name) => `${parts}/${name}`) : [];
  /** @param {string} suffix */
  const readAll = (suffix) =>
    ['/etc/apt/sources.list', ...files].filter((file) => file.endsWith(suffix)).map(readIfPresent);
  fs.writeFileSync(`${folder}/sources.list`, readAll('.list').map(convertLines).join(''));
  fs.writeFileSync(
    `${folder}/sources/all.sources`,
    readAll('.sources').map(convertStanzas).join(''),
  );

  // The machine's update hooks would refresh or clean its own caches.
  fs.writeFileSync(
    `${folder}/apt.conf`,
    `Dir::State::Lists "${folder}/lists";
Dir::Cache "${folder}/cache";
Dir::Etc::SourceList "${folder}/sources.list";
Dir::Etc::SourceParts "${folder}/sources";
Acquire::Retries "3";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
`,
  );
  return `${folder}/apt.conf`;
}

/**
 * Unpacks the source package `name` in `scratch`, with the distribution's patches applied, and
 * returns its folder.
 * @param {string} name
 * @param {string} scratch an empty folder
 */
export function fetchAptSource(name, scratch) {
  // Under root, apt downloads as the user _apt.
  fs.chmodSync(scratch, 0o755);
  const config = configureApt(path.join(scratch, 'apt'));
  /** @param {...string} args */
  const apt = (...args) =>
    spawnSync('apt-get', ['-qq', '-c', config, ...args], { cwd: scratch, encoding: 'utf8' });

  // One archive without sources fails the update, while another may still hold the package.
  const update = apt('update');
  if (update.error) throw new Error(`apt-get did not start: ${update.error.message}`);
  const source = apt('source', '--only-source', name);
  const unpacked = fs.readdirSync(scratch).find((entry) => entry.startsWith(`${name}-`));
  if (source.status !== 0 || !unpacked) {
    throw new Error(`apt-get source ${name} failed:\n${update.stderr}${source.stderr}`.trim());
  }
  return path.join(scratch, unpacked);
}
