// Commands a second. In a process of its own, since one that has grown makes the others' forks slow.
import { makeFolder } from '../api/support/fixture.mjs';
import { report } from './measure.mjs';
import { race, sidesOf } from './race.mjs';

const BATCH = 128;

export default async function (sandbox) {
  const [sides, project] = [sidesOf(sandbox), makeFolder()];
  for (const width of [1, 8, 64]) {
    const { inside, outside } = await race(`${BATCH} commands, ${width} at once`, sides, {
      target: width === 1 ? 0.95 : undefined,
      rounds: 3,
      work: (side) =>
        Promise.all(
          Array.from({ length: width }, async () => {
            for (let i = 0; i < BATCH / width; i++) await side.run('true', project);
          }),
        ),
    });
    const rate = (time) => (1000 * BATCH) / time;
    report(
      '  commands a second',
      rate(inside),
      '',
      undefined,
      `against ${rate(outside).toFixed(0)}`,
    );
  }
}
