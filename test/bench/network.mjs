// The gateway against a direct connection, to a server in another network namespace.

import { makeFolder } from '../api/support/fixture.mjs';
import { far, only } from '../api/support/network/private.mjs';
import { longestTurn, median, report } from './measure.mjs';
import { race, sidesOf } from './race.mjs';

const CONNECT = "net.connect(2222, 'good.test')";

/** A command that prints how many milliseconds `code` took. */
const timed = (code) =>
  `node -e "(async () => { const start = performance.now(); ${code};
    console.log(performance.now() - start); process.exit(); })()"`;

/** Text is the worst case, since every byte of it is searched. */
async function withSecret(sandbox, project) {
  process.env.CURL_CA_BUNDLE = `${far}/ca.crt`;
  const secrets = { TOKEN: { value: `ghp_${'4086a1c3e5f7'.repeat(3)}`, hosts: ['good.test'] } };
  const sides = sidesOf(sandbox, { ...only('good.test'), secrets }).slice(0, 2);
  for (const kind of ['binary', 'text']) {
    const url = `https://good.test/?megabytes=200&${kind}`;
    const cpu = sides.map(() => []);
    await race(`200 MB of ${kind} from a secret's host`, sides, {
      target: 2,
      rounds: 5,
      async work(side) {
        const before = process.cpuUsage();
        const { stdout } = await side.run(
          `TIMEFORMAT='%U %S'; { time curl -fsS -o /dev/null -H "X-Key: $TOKEN" '${url}'; } 2>&1`,
          project,
        );
        const ours = side === sides[0][1];
        const { user, system } = process.cpuUsage(before);
        const [curlUser, curlSystem] = stdout.split(' ').map(Number);
        cpu[ours ? 0 : 1].push((user + system) / 1e6 + curlUser + curlSystem);
      },
    });
    const [inside, outside] = cpu.map(median);
    const detail = `${inside.toFixed(2)} s against ${outside.toFixed(2)} s`;
    report("  the app's and the client's CPU time", inside / outside, 'times', undefined, detail);
  }
  const download = 'curl -fsS -o /dev/null "https://good.test/?megabytes=200&text"';
  const longest = await longestTurn(() => sides[0][1].run(download, project));
  report("  the event loop's longest turn", longest, 'ms', 10);
}

export default async function (sandbox) {
  const project = makeFolder();
  const config = only('good.test');
  const sides = sidesOf(sandbox, config);
  const row = (name, target, rounds, command, among = sides.slice(0, 2)) =>
    race(name, among, {
      target,
      rounds,
      work: async (side) => Number((await side.run(command, project)).stdout) || undefined,
    });

  // First, since the download makes this process grow, and with it the baseline's fork.
  await row('warm start, network on', 0.7, 300, 'true');
  await row(
    'download 1,000 MB',
    1.25,
    9,
    'curl -fsS -o /dev/null good.test/?megabytes=1000',
    sides,
  );
  // sandbox-runtime has only a proxy, which these connections do not use.
  const inARow = `for (let i = 0; i < 1000; i++) { const s = ${CONNECT}; await events.once(s, 'data'); s.destroy(); }`;
  const { inside, outside } = await row('1,000 connections in a row', undefined, 5, timed(inARow));
  report('  added to each', (inside - outside) / 1000, 'ms', 1);
  const atOnce = `await Promise.all(Array.from({ length: 1000 }, () => events.once(${CONNECT}, 'data')))`;
  await row('1,000 connections at once', undefined, 5, timed(atOnce));
  await withSecret(sandbox, project);
}
