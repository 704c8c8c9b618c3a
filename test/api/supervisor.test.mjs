import assert from 'node:assert/strict';
import { test } from 'node:test';
import { python } from './support/files.mjs';
import { setUp } from './support/fixture.mjs';

test("a command may tune its own processes, and none of its supervisor's threads", async (t) => {
  const code = `
import resource, subprocess
def tune(task):
    return {attempt(call) for call in (
        lambda: resource.prlimit(task, resource.RLIMIT_CORE, (0, 0)),
        lambda: os.setpriority(os.PRIO_PROCESS, task, 19),
        lambda: os.sched_setaffinity(task, os.sched_getaffinity(0)),
        lambda: os.sched_setscheduler(task, os.SCHED_BATCH, os.sched_param(0)))}
child = subprocess.Popen("cat", stdin=subprocess.PIPE)
print(tune(0), tune(child.pid))
print(any("ok" in tune(int(task)) for task in os.listdir("/proc/%d/task" % os.getppid())))`;
  assert.equal(await setUp(t).output(python(code)), "{'ok'} {'ok'}\nFalse\n");
});
