// An app that runs one command in the sandbox and prints the result: `app.mjs COMMAND CONFIG`.
import { QimingSandbox } from '@qiming/sandbox-native';

const sandbox = new QimingSandbox();
const [command, config] = process.argv.slice(2);
try {
  const result = await sandbox.execute(command, process.cwd(), JSON.parse(config));
  console.log(JSON.stringify({ ...result, type: sandbox.getStatus().type }));
} finally {
  await sandbox.cleanup();
}
