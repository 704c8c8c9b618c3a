// Installs what is missing for a job: `setup.mjs [JOB]`, or `--npm-only` to leave the system alone.
// Needs only Node to run.
import fs from 'node:fs';
import { attempt, fail, fromRoot, outputOf, readJson, run } from './shared.mjs';
import { SYSTEM_PACKAGES } from './system-packages.mjs';

/** @param {string} job */
function packagesFor(job) {
  const jobs = Object.keys(SYSTEM_PACKAGES);
  if (!jobs.includes(job)) fail(`Unknown job "${job}". There are: ${jobs.join(', ')}.`);
  return [...new Set([...SYSTEM_PACKAGES.build, ...SYSTEM_PACKAGES[job]])];
}

/** @param {string} name a library, which newer releases may have with "t64" added */
function currentName(name) {
  const renamed = `${name}t64`;
  return name.startsWith('lib') && outputOf('apt-cache', ['pkgnames', renamed]) ? renamed : name;
}

/** @param {string[]} wanted */
function missingPackages(wanted) {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: dpkg-query's own syntax
  const format = '${Package} ${db:Status-Status}\n';
  const lines = outputOf('dpkg-query', ['--show', '--showformat', format]).split('\n');
  return wanted.filter(
    (name) => ![name, `${name}t64`].some((it) => lines.includes(`${it} installed`)),
  );
}

/** What goes before a command to run it as root without a prompt, if anything does. */
function asRoot() {
  if (process.getuid?.() === 0) return [];
  return outputOf('sudo', ['-n', 'id', '-u']) === '0' ? ['sudo', '-n'] : undefined;
}

/** @param {string[]} wanted */
function installSystemPackages(wanted) {
  if (process.platform !== 'linux') return;
  if (!fs.existsSync('/etc/debian_version')) {
    console.error(`Not Debian or Ubuntu: assuming the equivalents of ${wanted.join(', ')}.`);
    return;
  }
  const missing = missingPackages(wanted);
  if (missing.length === 0) return;

  const prefix = asRoot();
  if (!prefix) {
    fail(
      'Some system packages are missing. Run this line, then try again:\n\n' +
        `  sudo apt-get update && sudo apt-get install -y ${missing.map(currentName).join(' ')}\n`,
    );
  }
  console.error(`Installing ${missing.join(', ')}`);
  const [program, ...apt] = [...prefix, 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq'];
  // An unrelated archive that is down fails the update without harming the install.
  attempt(program, [...apt, 'update']);
  const options = ['-y', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=120'];
  run(program, [...apt, 'install', ...options, ...missing.map(currentName)]);
}

function installNpmPackages() {
  const current = Object.entries(readJson('package-lock.json').packages).every(
    ([folder, { version, optional }]) =>
      folder === '' ||
      (fs.existsSync(fromRoot(folder, 'package.json'))
        ? readJson(folder, 'package.json').version === version
        : optional),
  );
  if (current) return;
  console.error('Installing the npm packages');
  run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-dry-run', '--loglevel=warn']);
}

if (process.argv[2] !== '--npm-only')
  installSystemPackages(packagesFor(process.argv[2] ?? 'build'));
installNpmPackages();
